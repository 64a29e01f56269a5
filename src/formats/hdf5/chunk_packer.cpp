#include "formats/hdf5/chunk_packer.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

// The formats are those of RFC 1950 and RFC 1951.
namespace spotwise {
namespace {

static_assert(std::endian::native == std::endian::little, "words are taken as bytes in order");

using Byte = std::uint8_t;
using Word = std::uint64_t;

constexpr int end_of_block = 256;
constexpr int longest_match = 258;
constexpr int num_symbols = 286;
constexpr int longest_code = 14;  // four of these fit in a word, beside what is left of a byte
constexpr Index word_bytes = sizeof(Word);
constexpr Index least_run = 3 * word_bytes;  // shorter ones save less than their branches cost

using Counts = std::array<Index, num_symbols>;
using Lengths = std::array<int, num_symbols>;

struct Code {
  std::uint32_t bits;
  std::uint32_t length;
};

Word word_at(const Byte* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof(Word));
  return word;
}

std::uint32_t reversed(std::uint32_t bits, int length) {
  std::uint32_t result = 0;
  for (int bit = 0; bit < length; ++bit) result |= (bits >> bit & 1) << (length - 1 - bit);
  return result;
}

/// It writes up to a word past its end.
struct BitWriter {
  Byte* next;
  Word waiting = 0;
  Word count = 0;

  void add(Code code) {
    waiting |= Word{code.bits} << count;
    count += code.length;
  }
  void flush() {
    std::memcpy(next, &waiting, sizeof(Word));
    next += count / 8;
    waiting >>= count & 56;
    count %= 8;
  }
  void put(Code code) {
    add(code);
    flush();
  }
};

/// Huffman's, by two queues. No symbol counts as rarer than `least`.
Lengths find_lengths(const Counts& counts, Index least) {
  constexpr int nodes = 2 * num_symbols - 1;
  std::array<Index, num_symbols> sorted{};
  for (int s = 0; s < num_symbols; ++s) sorted[s] = std::max(counts[s], least) * num_symbols + s;
  const auto common = std::ranges::partition(sorted, [&](Index key) { return key / num_symbols == least; });
  std::ranges::sort(common);
  std::array<Index, nodes> weights{};
  std::array<int, nodes> parents{};
  std::ranges::transform(sorted, weights.begin(), [](Index key) { return key / num_symbols; });
  for (int made = num_symbols, leaf = 0, inner = num_symbols; made < nodes; ++made) {
    for (int child = 0; child < 2; ++child) {
      const int lightest = leaf < num_symbols && (inner == made || weights[leaf] <= weights[inner]) ? leaf++ : inner++;
      weights[made] += weights[lightest];
      parents[lightest] = made;
    }
  }
  std::array<int, nodes> depths{};
  for (int node = nodes - 2; node >= 0; --node) depths[node] = depths[parents[node]] + 1;
  if (std::ranges::max(depths) > longest_code) return find_lengths(counts, 2 * least);
  Lengths lengths{};
  for (int leaf = 0; leaf < num_symbols; ++leaf) lengths[sorted[leaf] % num_symbols] = depths[leaf];
  return lengths;
}

/// From a sample of the bytes. Every symbol gets a code.
Lengths choose_lengths(std::span<const Byte> bytes) {
  constexpr Index stride = 127;  // a prime, so that it meets every column
  Counts counts{};
  for (Index i = 0; i + least_run <= std::ssize(bytes); i += stride) {
    const bool in_run =
        (word_at(&bytes[i]) | word_at(&bytes[i + word_bytes]) | word_at(&bytes[i + 2 * word_bytes])) == 0;
    in_run ? counts.back() += 1 : counts[bytes[i]] += longest_match;
  }
  return find_lengths(counts, 1 + std::ssize(bytes) / stride * longest_match / (1 << (longest_code - 1)));
}

class BlockWriter {
 public:
  /// Writes the head of a block with a dynamic code.
  BlockWriter(BitWriter out, const Lengths& lengths, bool is_last) : out_(out) {
    std::array<std::uint32_t, longest_code + 2> next_code{};
    for (const int length : lengths) ++next_code[length + 1];
    for (int length = 2; length <= longest_code; ++length)
      next_code[length] = 2 * (next_code[length - 1] + next_code[length]);
    for (int s = 0; s < num_symbols; ++s)
      codes_[s] = {reversed(next_code[lengths[s]]++, lengths[s]), static_cast<std::uint32_t>(lengths[s])};

    for (const Code field : {Code{is_last, 1}, {2, 2}, {num_symbols - 257, 5}, {1, 5}, {15, 4}}) out_.put(field);
    // The lengths 0 to 15 take four bits each. The codes for repeats, which come first, are not used.
    for (std::uint32_t n = 0; n < 19; ++n) out_.put({n < 3 ? 0U : 4U, 3});
    for (const int length : lengths) out_.put({reversed(length, 4), 4});
    for (int distance = 0; distance < 2; ++distance) out_.put({reversed(1, 4), 4});
  }

  [[nodiscard]] BitWriter write(std::span<const Byte> bytes) const {
    BitWriter out = out_;  // which can then stay in registers
    const Byte* next = bytes.data();
    for (const Byte* const end = next + bytes.size(); end - next >= least_run;) {
      const Word word = word_at(next);
      if ((word | word_at(next + word_bytes) | word_at(next + 2 * word_bytes)) == 0) {
        const Byte* const start = next;
        while (end - next >= word_bytes && word_at(next) == 0) next += word_bytes;
        out = write_zeros(out, next - start);
        continue;
      }
      for (const Word half : {word, word >> 32}) {
        const auto pair = [&](Word two) {
          const Code first = codes_[two & 255];
          const Code second = codes_[two >> 8 & 255];
          return Code{first.bits | second.bits << first.length, first.length + second.length};
        };
        out.add(pair(half));
        out.put(pair(half >> 16));
      }
      next += word_bytes;
    }
    for (const Byte byte : bytes.subspan(next - bytes.data())) out.put(codes_[byte]);
    out.put(codes_[end_of_block]);
    return out;
  }

 private:
  /// One, and then matches at a distance of 1, whose code is a zero bit.
  [[nodiscard]] BitWriter write_zeros(BitWriter out, Index count) const {
    out.put(codes_[0]);
    for (--count; count >= longest_match; count -= longest_match)
      out.put({codes_.back().bits, codes_.back().length + 1});
    if (count < 3) {
      for (; count > 0; --count) out.put(codes_[0]);
      return out;
    }
    const auto excess = static_cast<std::uint32_t>(count - 3);
    const std::uint32_t extra_bits = std::bit_width(excess | 7) - 3;
    out.add(codes_[end_of_block + 1 + 4 * extra_bits + (excess >> extra_bits)]);
    out.put({excess & ((1 << extra_bits) - 1), extra_bits + 1});
    return out;
  }

  BitWriter out_;
  std::array<Code, num_symbols> codes_{};
};

}  // namespace

std::vector<Byte> pack_chunk(std::span<const Real> values) {
  constexpr std::size_t head_bytes = 200;
  // NOLINTBEGIN(*-avoid-c-arrays): a vector would be cleared first
  const auto packed = std::make_unique_for_overwrite<Byte[]>(sizeof(Real) * (2 * values.size() + head_bytes));
  const auto plane = std::make_unique_for_overwrite<Byte[]>(values.size());
  // NOLINTEND(*-avoid-c-arrays)
  BitWriter out{packed.get()};
  out.put({0x0178, 16});
  std::uint32_t sum = 1;
  for (int shift = 0; shift < 32; shift += 8) {
    std::ranges::transform(values, plane.get(),
                           [=](Real value) { return static_cast<Byte>(std::bit_cast<std::uint32_t>(value) >> shift); });
    const std::span bytes(plane.get(), values.size());
    sum = libdeflate_adler32(sum, bytes.data(), bytes.size());
    out = BlockWriter(out, choose_lengths(bytes), shift == 24).write(bytes);
  }
  out.put({0, static_cast<std::uint32_t>(8 - out.count) % 8});
  out.put({__builtin_bswap32(sum), 32});
  return {packed.get(), out.next};
}

}  // namespace spotwise

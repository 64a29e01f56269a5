#include "base/kept_entries.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

constexpr Index word_bits = 64;
constexpr Index task_rows = 128;

/// A bit for each of 64 columns or fewer, which is set unless it is negative.
std::uint64_t mark_kept(std::span<const SmallIndex> columns) {
  std::array<std::uint8_t, word_bits> flags{};
  for (std::size_t e = 0; e < columns.size(); ++e) flags[e] = columns[e] >= 0 ? 1 : 0;
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t packer = 0x0102040810204080;  // moves each byte's lowest bit into the highest byte
  std::uint64_t marks = 0;
  for (int first = 0; const std::uint64_t eight : std::bit_cast<std::array<std::uint64_t, 8>>(flags)) {
    marks |= eight * packer >> 56 << first;
    first += 8;
  }
  return marks;
}

}  // namespace

double sum_entries(std::span<const Real> values) {
  std::array<double, 8> sums{};
  std::size_t e = 0;
  for (; e + sums.size() <= values.size(); e += sums.size()) {
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += values[e + j];
  }
  double total = e > 0 ? std::reduce(sums.begin(), sums.end()) : 0;
  for (; e < values.size(); ++e) total += values[e];
  return total;
}

// A branch on each entry would be mispredicted, and without one each address would wait for the entry before.
Index keep_entries(std::span<const SmallIndex> columns, const Real* values, SmallIndex* kept_columns,
                   Real* kept_values) {
  Index kept = 0;
  for_each_piece({0, std::ssize(columns)}, word_bits, [&](Range word) {
    std::uint64_t marks = mark_kept(columns.subspan(word.begin, word.size()));
    if (marks == ~std::uint64_t{0}) {
      std::copy_n(&columns[word.begin], word_bits, kept_columns + kept);
      std::copy_n(values + word.begin, word_bits, kept_values + kept);
      kept += word_bits;
      return;
    }
    for (; marks != 0; marks &= marks - 1, ++kept) {
      const Index e = word.begin + std::countr_zero(marks);
      kept_columns[kept] = columns[e];
      kept_values[kept] = values[e];
    }
  });
  return kept;
}

SparseRows renumber_columns(const SparseRows& source, std::span<const SmallIndex> renumbered, Index width) {
  const auto columns_of = [&](Index row) {
    return std::span(source.columns).subspan(source.offsets[row], source.entries(row).size());
  };
  SparseRows kept(width);
  kept.offsets.resize(source.offsets.size());
  run_host_tasks({0, source.rows()}, task_rows, [&](Range rows) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      std::uint32_t left_out = 0;
      for (const SmallIndex g : columns_of(row)) left_out += static_cast<std::uint32_t>(renumbered[g]) >> 31;
      kept.offsets[row + 1] = source.entries(row).size() - left_out;
    }
  });
  std::partial_sum(kept.offsets.begin(), kept.offsets.end(), kept.offsets.begin());
  run_host_tasks(2, [&](Index array) {
    array == 0 ? kept.columns.resize(kept.offsets.back()) : kept.values.resize(kept.offsets.back());
  });
  run_host_tasks({0, source.rows()}, task_rows, [&](Range rows) {
    std::vector<SmallIndex> columns;
    for (Index row = rows.begin; row < rows.end; ++row) {
      columns.resize(source.entries(row).size());
      std::ranges::transform(columns_of(row), columns.begin(), [&](SmallIndex g) { return renumbered[g]; });
      keep_entries(columns, source.values.data() + source.offsets[row], kept.columns.data() + kept.offsets[row],
                   kept.values.data() + kept.offsets[row]);
    }
  });
  return kept;
}

}  // namespace spotwise

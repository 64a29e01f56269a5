#include "formats/codecs.hpp"

#include <blosc.h>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <cstring>
#include <memory>

namespace spotwise {
namespace {

constexpr std::size_t most_bytes = INT32_MAX;

/// `step(room, size)` returns how much it has put there, and sets `ended` unless there is more.
template <class Step>
std::optional<std::string> unpack_in_steps(std::size_t first_room, const Step& step) {
  std::string plain;
  std::size_t size = 0;
  for (bool ended = false; !ended;) {
    if (size == most_bytes) return std::nullopt;
    plain.resize(std::min(most_bytes, std::max(first_room + 1, 2 * size)));
    size += step(&plain[size], plain.size() - size, ended);
    if (!ended && size < plain.size()) return std::nullopt;
  }
  plain.resize(size);
  return plain;
}

std::optional<std::string> unpack_blosc(std::string_view packed) {
  std::size_t size = 0;
  if (blosc_cbuffer_validate(packed.data(), packed.size(), &size) != 0) return std::nullopt;
  std::string plain(size, '\0');
  if (blosc_decompress_ctx(packed.data(), plain.data(), size, 1) != static_cast<int>(size)) return std::nullopt;
  return plain;
}

std::optional<std::string> unpack_zstd(std::string_view packed) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::size_t stated = ZSTD_getFrameContentSize(packed.data(), packed.size());
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  return unpack_in_steps(stated < most_bytes ? stated : 4 * packed.size(),
                         [&](void* room, std::size_t size, bool& ended) {
                           ZSTD_outBuffer out{room, size, 0};
                           const std::size_t status = ZSTD_decompressStream(stream.get(), &out, &in);
                           ended = status == 0;
                           return ZSTD_isError(status) != 0 ? 0 : out.pos;
                         });
}

std::optional<std::string> unpack_deflate(std::string_view packed) {
  constexpr int with_either_header = MAX_WBITS + 32;
  z_stream stream{};
  if (inflateInit2(&stream, with_either_header) != Z_OK) return std::nullopt;
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = packed.size();
  return unpack_in_steps(4 * packed.size(), [&](void* room, std::size_t size, bool& ended) {
    stream.next_out = static_cast<Bytef*>(room);
    stream.avail_out = size;
    ended = inflate(&stream, Z_NO_FLUSH) == Z_STREAM_END;
    return size - stream.avail_out;
  });
}

std::optional<std::string> unpack_snappy(std::string_view packed) {
  std::size_t size = 0;
  if (snappy_uncompressed_length(packed.data(), packed.size(), &size) != SNAPPY_OK || size > most_bytes)
    return std::nullopt;
  std::string plain(size, '\0');
  if (snappy_uncompress(packed.data(), packed.size(), plain.data(), &size) != SNAPPY_OK) return std::nullopt;
  return plain;
}

std::optional<std::string> check_crc32c(std::string_view packed) {
  std::uint32_t stated = 0;
  if (packed.size() < sizeof(stated)) return std::nullopt;
  packed.remove_suffix(sizeof(stated));
  std::memcpy(&stated, packed.end(), sizeof(stated));
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> sum;
  sum.process_bytes(packed.data(), packed.size());
  return sum.checksum() == stated ? std::optional(std::string(packed)) : std::nullopt;
}

}  // namespace

std::optional<std::string> unpack(Codec codec, std::string_view packed) {
  if (codec == Codec::blosc) return unpack_blosc(packed);
  if (codec == Codec::zstd) return unpack_zstd(packed);
  if (codec == Codec::snappy) return unpack_snappy(packed);
  if (codec == Codec::crc32c) return check_crc32c(packed);
  return unpack_deflate(packed);
}

std::optional<std::string> unpack_lz4(std::string_view packed, std::size_t size) {
  constexpr std::size_t best_ratio = 256;
  constexpr std::size_t frame_bytes = 8;  // the block's plain size, and then its packed one
  if (packed.size() > most_bytes || size > std::min(most_bytes, best_ratio * packed.size())) return std::nullopt;
  std::string plain(size, '\0');
  const auto fill = [&](std::string_view block, std::size_t from) {
    return LZ4_decompress_safe(block.data(), &plain[from], static_cast<int>(block.size()),
                               static_cast<int>(size - from));
  };
  if (fill(packed, 0) == std::ssize(plain)) return plain;
  std::size_t filled = 0;
  while (packed.size() > frame_bytes) {
    const std::string_view block =
        packed.substr(frame_bytes, boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&packed[4])));
    const int added = fill(block, filled);
    if (added < 0) return std::nullopt;
    filled += added;
    packed.remove_prefix(frame_bytes + block.size());
  }
  return filled == size ? std::optional(std::move(plain)) : std::nullopt;
}

}  // namespace spotwise

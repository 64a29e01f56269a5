#include "formats/hdf5/filters.hpp"

#include <lzf.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "formats/codecs.hpp"

namespace spotwise {
namespace {

constexpr H5Z_filter_t lzf_filter = 32000;
constexpr H5Z_filter_t blosc_filter = 32001;
constexpr H5Z_filter_t zstd_filter = 32015;

/// h5py's LZF filter, for reading: a chunk is a bare LZF stream, whose decoded size the file may not state.
std::size_t decode_lzf(unsigned flags, std::size_t num_hints, const unsigned* hints, std::size_t bytes,
                       std::size_t* buffer_bytes, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  for (std::size_t room = num_hints > 2 && hints[2] > 0 ? hints[2] : 4 * bytes; room < UINT32_MAX; room *= 2) {
    void* decoded = H5allocate_memory(room, false);
    if (decoded == nullptr) return 0;
    const std::size_t size = lzf_decompress(*buffer, bytes, decoded, room);
    const bool too_small = size == 0 && errno == E2BIG;
    if (size > 0) {
      std::swap(*buffer, decoded);
      *buffer_bytes = room;
    }
    H5free_memory(decoded);
    if (!too_small) return size;
  }
  return 0;
}

template <Codec Kind>
std::size_t decode(unsigned flags, std::size_t /*num_hints*/, const unsigned* /*hints*/, std::size_t bytes,
                   std::size_t* buffer_bytes, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  const std::optional<std::string> plain = unpack(Kind, {static_cast<const char*>(*buffer), bytes});
  void* decoded = plain ? H5allocate_memory(plain->size(), false) : nullptr;
  if (decoded == nullptr) return 0;
  std::memcpy(decoded, plain->data(), plain->size());
  H5free_memory(std::exchange(*buffer, decoded));
  return *buffer_bytes = plain->size();
}

}  // namespace

void register_hdf5_filters() {
  static const std::array<H5Z_class2_t, 3> filters{
      {{H5Z_CLASS_T_VERS, lzf_filter, 0, 1, "lzf", nullptr, nullptr, decode_lzf},
       {H5Z_CLASS_T_VERS, blosc_filter, 0, 1, "blosc", nullptr, nullptr, decode<Codec::blosc>},
       {H5Z_CLASS_T_VERS, zstd_filter, 0, 1, "zstd", nullptr, nullptr, decode<Codec::zstd>}}};
  [[maybe_unused]] static const bool registered = [] {
    for (const H5Z_class2_t& filter : filters) H5Zregister(&filter);
    return true;
  }();
}

double best_packing(H5Z_filter_t filter) { return filter == blosc_filter || filter == zstd_filter ? 50'000 : 1100; }

}  // namespace spotwise

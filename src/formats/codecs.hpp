#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace spotwise {

enum class Codec : std::uint8_t { blosc, zstd, gzip, zlib, snappy, crc32c };

/// Nothing if `packed` is damaged, or would unpack to more than 2 GiB. Threads may call it at the same time.
[[nodiscard]] std::optional<std::string> unpack(Codec codec, std::string_view packed);

/// Likewise for LZ4, which needs to be told the plain `size`. It is one bare block, or several in Hadoop's frames.
[[nodiscard]] std::optional<std::string> unpack_lz4(std::string_view packed, std::size_t size);

}  // namespace spotwise

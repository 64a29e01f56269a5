#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace spotwise {

enum class Codec : std::uint8_t { blosc, zstd, gzip, zlib, snappy, crc32c };

/// Nothing if `packed` is damaged, or would unpack to more than 2 GiB. Threads may call it at the same time.
[[nodiscard]] std::optional<std::string> unpack(Codec codec, std::string_view packed);

}  // namespace spotwise

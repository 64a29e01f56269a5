#pragma once
#include <span>

#include "formats/json.hpp"

namespace spotwise {

/// One HTML page that draws `data` and the warnings, with nothing to fetch.
[[nodiscard]] std::string render_page(Json data, const std::vector<std::string>& warnings);

[[nodiscard]] std::string encode_base64(std::span<const std::byte> bytes);

template <class T>
[[nodiscard]] std::string encode_bytes(const std::vector<T>& values) {
  return encode_base64(std::as_bytes(std::span(values)));
}

/// A byte for each value: 0 to 250 for `low` to `high`, and 255 for NaN.
[[nodiscard]] std::vector<std::uint8_t> to_levels(const std::vector<double>& values, double low, double high);
[[nodiscard]] inline std::string encode_levels(const std::vector<double>& values, double low, double high) {
  return encode_bytes(to_levels(values, low, high));
}

}  // namespace spotwise

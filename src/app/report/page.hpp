#pragma once
#include <span>

#include "app/run_json.hpp"

namespace spotwise {

/// Writes one HTML file that draws `data` and the log's warnings, with nothing to fetch. Not collective.
void write_report(const std::filesystem::path& file, Json data, const RunLog& log);

[[nodiscard]] std::string encode_base64(std::span<const std::byte> bytes);

template <class T>
[[nodiscard]] std::string encode_bytes(const std::vector<T>& values) {
  return encode_base64(std::as_bytes(std::span(values)));
}

/// A byte for each value: 0 to 250 for `low` to `high`, and 255 for NaN.
[[nodiscard]] std::string encode_levels(const std::vector<double>& values, double low, double high);

}  // namespace spotwise

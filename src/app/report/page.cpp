#include "app/report/page.hpp"

#include <boost/beast/core/detail/base64.hpp>

#include <algorithm>
#include <cmath>

#include "formats/output/output_files.hpp"
#include "spotwise/context.hpp"

namespace spotwise {
namespace {

/// CMake makes it from page/.
constexpr std::string_view page =
#include "report_page.inc"
    ;

}  // namespace

std::string encode_base64(std::span<const std::byte> bytes) {
  namespace base64 = boost::beast::detail::base64;
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::string encode_levels(const std::vector<double>& values, double low, double high) {
  std::vector<std::uint8_t> levels(values.size());
  const double scale = 250 / std::max(high - low, 1e-300);
  std::ranges::transform(values, levels.begin(), [&](double value) {
    return static_cast<std::uint8_t>(std::isnan(value) ? 255 : std::clamp((value - low) * scale + 0.5, 0.0, 250.0));
  });
  return encode_bytes(levels);
}

void write_report(const std::filesystem::path& file, Json data, const RunLog& log) {
  data["version"] = version();
  data["warnings"] = log.warnings();
  const std::string json = data.dump(-1, ' ', false, Json::error_handler_t::replace);
  constexpr std::string_view mark = "{{data}}";
  const std::size_t place = page.find(mark);
  std::string text(page.substr(0, place));
  // Only a '<' could end the script element that holds the data, and only strings hold one.
  std::size_t done = 0;
  for (std::size_t next = json.find('<'); next != std::string::npos; next = json.find('<', done = next + 1)) {
    text.append(json, done, next - done).append("\\u003c");
  }
  OutputFile(file).write(0, text.append(json, done).append(page.substr(place + mark.size())));
}

}  // namespace spotwise

#include "app/report/page.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <algorithm>
#include <cmath>

#include "spotwise/context.hpp"

namespace spotwise {
namespace {

/// CMake makes it from page/.
constexpr std::string_view page =
#include "report_page.inc"
    ;

}  // namespace

std::string encode_base64(std::span<const std::byte> bytes) {
  namespace iterators = boost::archive::iterators;
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const auto* first = reinterpret_cast<const char*>(bytes.data());
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  std::copy(Encoder(first), Encoder(first + bytes.size()), text.begin());
  return text;
}

std::vector<std::uint8_t> to_levels(const std::vector<double>& values, double low, double high) {
  std::vector<std::uint8_t> levels(values.size());
  const double scale = 250 / std::max(high - low, 1e-300);
  std::ranges::transform(values, levels.begin(), [&](double value) {
    return static_cast<std::uint8_t>(std::isnan(value) ? 255 : std::clamp((value - low) * scale + 0.5, 0.0, 250.0));
  });
  return levels;
}

std::string render_page(Json data, const std::vector<std::string>& warnings) {
  data["version"] = version();
  data["warnings"] = warnings;
  const std::string json = dump_json(data);
  constexpr std::string_view mark = "{{data}}";
  const std::size_t place = page.find(mark);
  std::string text(page.substr(0, place));
  // Only a '<' could end the script element that holds the data, and only strings hold one.
  std::size_t done = 0;
  for (std::size_t next = json.find('<'); next != std::string::npos; next = json.find('<', done = next + 1)) {
    text.append(json, done, next - done).append("\\u003c");
  }
  return text.append(json, done).append(page.substr(place + mark.size()));
}

}  // namespace spotwise

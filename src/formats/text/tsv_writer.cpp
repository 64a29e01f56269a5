#include "formats/text/tsv_writer.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "formats/output/output_files.hpp"
#include "formats/text/csv.hpp"

namespace spotwise {
namespace {

void append_field(const DataFrame::Column& column, const std::vector<std::string>& levels, std::size_t row,
                  std::string& text) {
  if (const auto* factor = std::get_if<Factor>(&column.values)) {
    text += levels[factor->codes[row]];
  } else if (const auto* whole = std::get_if<std::vector<Index>>(&column.values)) {
    text += std::to_string((*whole)[row]);
  } else if (const double number = std::get<std::vector<double>>(column.values)[row]; !std::isnan(number)) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::general, 6).ptr);
  }
}

}  // namespace

void write_tsv(const std::filesystem::path& file, const DataFrame& frame) {
  const OutputFile out(file);
  std::string text;
  std::vector<std::vector<std::string>> fields(frame.columns.size());
  for (std::size_t j = 0; j < frame.columns.size(); ++j) {
    const auto& [name, values] = frame.columns[j];
    if (j > 0 || !name.empty()) text.append(csv_field(name, '\t')).push_back('\t');
    if (const auto* factor = std::get_if<Factor>(&values)) {
      for (const std::string& level : factor->levels) fields[j].push_back(csv_field(level, '\t'));
    }
  }
  text.back() = '\n';
  Index written = 0;
  for (std::size_t i = 0; i < std::get<Factor>(frame.columns[0].values).codes.size(); ++i) {
    for (std::size_t j = 0; j < frame.columns.size(); ++j) {
      append_field(frame.columns[j], fields[j], i, text);
      text.push_back('\t');
    }
    text.back() = '\n';
    if (text.size() < 1 << 20) continue;
    out.write(written, text);
    written += std::ssize(text);
    text.clear();
  }
  out.write(written, text);
}

}  // namespace spotwise

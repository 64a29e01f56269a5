#include "formats/text/position_reader.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "base/error.hpp"

namespace spotwise {

bool names_axis(const std::string& column, char letter) {
  return std::regex_search(column,
                           std::regex(fmt::format("(^|[^a-z]){}($|[^a-z]|pos|coord)", letter), std::regex::icase));
}

PositionReader::PositionReader(const std::filesystem::path& file, const std::string& slice_key, std::size_t name_column)
    : table_(file), spot_(name_column) {
  const TableReader::Fields& header = table_.header();
  const bool headless = header.size() > 2 && !header[0].empty() && TableReader::is_number(header[spot_ == 1 ? 0 : 1]) &&
                        TableReader::is_number(header[spot_ == 2 ? 0 : 2]);
  if (headless) {
    table_.unread_header();
  } else {
    slice_ = table_.find(slice_key.empty() ? "slice" : slice_key);
    if (!slice_ && slice_key.empty()) slice_ = table_.find("library_id");
    if (header[spot_].empty())
      spot_ = table_.find("barcode").value_or(0);  // behind the row numbers that R and pandas add
    z_ = table_.find("z");
    for (std::size_t j = 0; !z_ && j < header.size(); ++j) {
      if (j != spot_ && j != slice_ && names_axis(header[j], 'z')) z_ = j;
    }
    in_tissue_ = table_.find("in_tissue");
  }
  const bool from_ranger = header.size() == 6 && (headless ? header[1] == "0" || header[1] == "1"
                                                           : lower_case(header[1]).ends_with("tissue"));
  const auto take = [&](const char* x, const char* y) {
    x_ = table_.find(x).value_or(spot_);
    y_ = table_.find(y).value_or(spot_);
    return x_ != spot_ && y_ != spot_;
  };
  if (!headless &&
      (take("x", "y") || take("pxl_col_in_fullres", "pxl_row_in_fullres") || take("imagecol", "imagerow"))) {
    if (from_ranger) in_tissue_ = 1;
  } else if (from_ranger) {
    std::tie(in_tissue_, y_, x_) = std::tuple(1, 4, 5);
  } else {
    std::vector<std::size_t> others;
    for (std::size_t j = 0; j < header.size(); ++j) {
      if (j != spot_ && j != slice_ && j != z_ && (j > 0 || !header[0].empty())) others.push_back(j);
    }
    if (others.size() < 2)
      refuse("{} needs the columns spot, x and y, and has '{}'", file.string(), fmt::join(header, "', '"));
    std::tie(x_, y_) = std::pair(others[0], others[1]);
  }
}

bool PositionReader::next() {
  if (!table_.next()) return false;
  const auto coordinate = [&](std::size_t column) { return table_.is_missing(column) ? NAN : table_.number(column); };
  const std::string flag = in_tissue_ ? lower_case(table_.row()[*in_tissue_]) : "1";
  row_ = {table_.row()[spot_],
          coordinate(x_),
          coordinate(y_),
          z_ ? coordinate(*z_) : 0,
          slice_ ? table_.row()[*slice_] : "",
          flag != "0" && flag != "false"};
  return true;
}

}  // namespace spotwise

#include "formats/text/position_reader.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "data/axes.hpp"

namespace spotwise {

bool names_slices(const std::filesystem::path& file) {
  const TableReader table(file);
  return table.find("slice") || table.find("library_id");
}

PositionReader::PositionReader(const std::filesystem::path& file, const std::string& slice_key,
                               const NameColumn& naming)
    : table_(file), naming_(naming) {
  std::size_t& spot = naming_.column;
  const TableReader::Fields& header = table_.header();
  headless_ = header.size() > 2 && !header[0].empty() && TableReader::is_number(header[spot == 1 ? 0 : 1]) &&
              TableReader::is_number(header[spot == 2 ? 0 : 2]);
  if (headless_) {
    table_.unread_header();
  } else {
    slice_ = table_.find(slice_key.empty() ? "slice" : slice_key);
    if (!slice_ && slice_key.empty()) slice_ = table_.find("library_id");
    if (header[spot].empty())
      spot = table_.find("barcode").value_or(0);  // behind the row numbers that R and pandas add
    z_ = table_.find("z");
    for (std::size_t j = 0; !z_ && j < header.size(); ++j) {
      if (j != spot && j != slice_ && names_axis(header[j], 'z')) z_ = j;
    }
    in_tissue_ = table_.find("in_tissue");
  }
  const bool from_ranger = header.size() == 6 && (headless_ ? header[1] == "0" || header[1] == "1"
                                                            : lower_case(header[1]).ends_with("tissue"));
  TableReader::Fields candidates = header;
  candidates[spot].clear();
  if (const auto axes = headless_ ? std::nullopt : find_axes(candidates)) {
    std::tie(x_, y_) = std::pair(axes->x, axes->y);
    if (from_ranger) in_tissue_ = 1;
  } else if (from_ranger) {
    std::tie(in_tissue_, y_, x_) = std::tuple(1, 4, 5);
  } else {
    std::vector<std::size_t> others;
    for (std::size_t j = 0; j < header.size(); ++j) {
      if (j != spot && j != slice_ && j != z_ && (j > 0 || !header[0].empty())) others.push_back(j);
    }
    if (others.size() < 2 ||
        (!headless_ && !(may_be_coordinate(header[others[0]]) && may_be_coordinate(header[others[1]]))))
      refuse("{} needs the columns spot, x and y, and has '{}'", file.string(), fmt::join(header, "', '"));
    std::tie(x_, y_) = std::pair(others[0], others[1]);
  }
}

std::string PositionReader::describe_axes() const {
  if (headless_) return fmt::format("columns {} and {} of {}", x_ + 1, y_ + 1, table_.file());
  const TableReader::Fields& header = table_.header();
  return fmt::format("the columns '{}' and '{}' of {}{}", header[x_], header[y_], table_.file(),
                     z_ ? ", with the height in '" + header[*z_] + "'" : "");
}

bool PositionReader::next() {
  if (!table_.next()) return false;
  const auto coordinate = [&](std::size_t column) { return table_.is_missing(column) ? NAN : table_.number(column); };
  const TableReader::Fields& fields = table_.row();
  naming_.read_name(fields, row_.spot);
  row_.x = coordinate(x_);
  row_.y = coordinate(y_);
  if (z_) row_.z = coordinate(*z_);
  if (slice_) row_.slice = fields[*slice_];
  if (in_tissue_) {
    const std::string_view flag = fields[*in_tissue_];
    row_.in_tissue = flag == "1" || (flag != "0" && lower_case(fields[*in_tissue_]) != "false");
  }
  return true;
}

}  // namespace spotwise

#pragma once
#include <cmath>

#include "formats/text/table_reader.hpp"

namespace spotwise {

/// Whether a column's name marks it as an axis, such as z, Z_um or center_z for the letter z.
[[nodiscard]] bool names_axis(const std::string& column, char letter);

/// Streams a table of positions: the spot, then x and y by name or as the first two other columns, and z by name; or
/// Space Ranger's own, with or without its header.
class PositionReader {
 public:
  struct Row {
    std::string spot;
    double x = NAN;
    double y = NAN;
    double z = 0;
    std::string slice;
    bool in_tissue = true;
  };

  /// Without a `slice_key`, a column named "slice" or "library_id" is used if there is one.
  PositionReader(const std::filesystem::path& file, const std::string& slice_key, std::size_t name_column = 0);

  [[nodiscard]] bool has_slices() const { return slice_.has_value(); }
  bool next();
  [[nodiscard]] const Row& row() const { return row_; }
  [[nodiscard]] std::string where() const { return table_.where(); }

 private:
  TableReader table_;
  std::size_t spot_ = 0;
  std::size_t x_ = 0;
  std::size_t y_ = 0;
  std::optional<std::size_t> z_;
  std::optional<std::size_t> slice_;
  std::optional<std::size_t> in_tissue_;
  Row row_;
};

}  // namespace spotwise

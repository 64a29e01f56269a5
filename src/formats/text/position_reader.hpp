#pragma once
#include <cmath>

#include "formats/text/joined_tables.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {

/// Whether a table of positions has a column that is taken for slices without being asked for.
[[nodiscard]] bool names_slices(const std::filesystem::path& file);

/// Streams a table of positions: the spot, then x and y by name or as the first two other columns if
/// their names allow it, and z by name; or Space Ranger's own, with or without its header.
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
  PositionReader(const std::filesystem::path& file, const std::string& slice_key, const NameColumn& naming = {});

  [[nodiscard]] bool has_slices() const { return slice_.has_value(); }
  [[nodiscard]] const NameColumn& naming() const { return naming_; }
  /// Which columns are x and y, in words.
  [[nodiscard]] std::string describe_axes() const;
  bool next();
  [[nodiscard]] const Row& row() const { return row_; }
  [[nodiscard]] std::string where() const { return table_.where(); }

 private:
  TableReader table_;
  NameColumn naming_;
  bool headless_ = false;
  std::size_t x_ = 0;
  std::size_t y_ = 0;
  std::optional<std::size_t> z_;
  std::optional<std::size_t> slice_;
  std::optional<std::size_t> in_tissue_;
  Row row_;
};

}  // namespace spotwise

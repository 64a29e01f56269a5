#pragma once
#include "formats/text/table_reader.hpp"

namespace spotwise {

/// What a name is matched by, whether or not it was guarded for spreadsheets.
[[nodiscard]] std::string table_key(const std::string& name);

/// Streams a table whose columns are the spot, an optional slice, and the types. Names are given as their table_key().
class ProportionReader {
 public:
  explicit ProportionReader(const std::filesystem::path& file, TableOptions options = {});

  [[nodiscard]] const std::vector<std::string>& types() const { return types_; }
  [[nodiscard]] bool has_slices() const { return slice_column_ > 0; }

  bool next();
  [[nodiscard]] std::string spot() const;
  [[nodiscard]] std::string slice() const;
  /// Missing values are zero.
  [[nodiscard]] const std::vector<Real>& values() const { return values_; }

 private:
  TableReader table_;
  std::size_t slice_column_ = 0;
  std::vector<std::string> types_;
  std::vector<Real> values_;
};

}  // namespace spotwise

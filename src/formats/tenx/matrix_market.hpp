#pragma once
#include <optional>

#include "formats/text/line_reader.hpp"

namespace spotwise {

/// Streams the entries of a Matrix Market file. Every fault throws an InputError that names its
/// line.
class MatrixMarketReader {
 public:
  /// Numbered from zero.
  struct Entry {
    Index row;
    Index column;
    Real value;
  };

  explicit MatrixMarketReader(const std::filesystem::path& file);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  /// As the file states it; a symmetric one gives up to twice as many.
  [[nodiscard]] Index entries() const { return entries_; }

  /// False after the last.
  bool next(Entry& entry);

 private:
  bool next_line();
  template <class T>
  T take(const char* what);
  void expect_end() const;

  LineReader lines_;
  std::string_view line_;
  std::string_view rest_;
  bool dense_ = false;
  Index dense_row_ = 0;
  Index dense_column_ = 1;
  bool pattern_ = false;
  bool symmetric_ = false;
  Index rows_ = 0;
  Index columns_ = 0;
  Index entries_ = 0;
  Index given_ = 0;
  std::optional<Entry> mirrored_;
};

}  // namespace spotwise

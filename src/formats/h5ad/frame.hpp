#pragma once
#include <string>
#include <vector>

#include "formats/hdf5/hdf5.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// A column or the index of an h5ad data frame, in any of anndata's encodings from 0.7 on.
class Column {
 public:
  explicit Column(const Hdf5Node& node);

  [[nodiscard]] Index size() const { return values_.length(); }
  /// Numbers become text, and missing values the empty text.
  [[nodiscard]] std::vector<std::string> read_text(Range rows) const;
  [[nodiscard]] Factor read_factor(Range rows) const;
  /// Missing values become NaN.
  [[nodiscard]] std::vector<double> read_numbers(Range rows) const;

 private:
  Hdf5Node values_;
  std::optional<Hdf5Node> categories_;
  std::optional<Hdf5Node> mask_;
};

/// An h5ad data frame whose columns must all have `rows` values.
class Frame {
 public:
  Frame(Hdf5Node node, Index rows);

  [[nodiscard]] Column index() const;
  [[nodiscard]] Column column(const std::string& name) const;
  /// It holds no file open.
  [[nodiscard]] Annotations annotations() const;

 private:
  Hdf5Node node_;
  Index rows_;
};

}  // namespace spotwise

#pragma once
#include <string>
#include <vector>

#include "formats/h5ad/node.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// A column or the index of an h5ad data frame, in any of anndata's encodings.
class Column {
 public:
  /// `categories` are for codes that do not point to theirs.
  Column(const Node& node, std::optional<Node> categories);

  [[nodiscard]] Index size() const { return values_.length(); }
  [[nodiscard]] bool holds_names() const { return categories_ || values_.kind() == ValueKind::text; }
  /// Numbers become text, and missing values the empty text.
  [[nodiscard]] std::vector<std::string> read_text(Range rows) const;
  [[nodiscard]] Factor read_factor(Range rows) const;
  /// Missing values become NaN.
  [[nodiscard]] std::vector<double> read_numbers(Range rows) const;

 private:
  Node values_;
  std::optional<Node> categories_;
  std::optional<Node> mask_;
};

/// An h5ad data frame whose columns must all have `rows` values.
class Frame {
 public:
  Frame(const Node& root, const std::string& name, Index rows);

  [[nodiscard]] Column index() const;
  /// In their order, if the file states one.
  [[nodiscard]] std::vector<std::string> columns() const;
  [[nodiscard]] Column column(const std::string& name) const;
  /// It holds no file open.
  [[nodiscard]] Annotations annotations() const;

 private:
  Node root_;
  Node node_;  ///< A group, or before anndata 0.7 a data set of records.
  Index rows_;
};

}  // namespace spotwise

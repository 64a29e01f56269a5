#pragma once
#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// A dense row-major matrix in host memory.
template <class T>
struct TableOf {
  Index rows = 0;
  Index columns = 0;
  std::vector<T> values;

  TableOf() = default;
  TableOf(Index num_rows, Index num_columns, std::type_identity_t<T> value = 0)
      : rows(num_rows), columns(num_columns), values(num_rows * num_columns, value) {}

  T& operator()(Index i, Index j) { return values[i * columns + j]; }
  T operator()(Index i, Index j) const { return values[i * columns + j]; }
  [[nodiscard]] std::span<const T> row(Index i) const { return std::span(values).subspan(i * columns, columns); }
};

using Table = TableOf<Real>;
using DoubleTable = TableOf<double>;

/// Compressed sparse rows in host memory. Unless stated, a row's columns ascend and none of its values is zero.
struct SparseRows {
  Index num_columns = 0;
  std::vector<Index> offsets{0};  ///< Row i owns entries [offsets[i], offsets[i + 1]).
  std::vector<SmallIndex> columns;
  std::vector<Real> values;

  SparseRows() = default;
  explicit SparseRows(Index width) : num_columns(width) {}

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Range entries(Index row) const { return {offsets[row], offsets[row + 1]}; }

  /// Adds an entry to the row being built, which end_row() closes.
  void add(Index column, Real value) {
    columns.push_back(static_cast<SmallIndex>(column));
    values.push_back(value);
  }
  void end_row() { offsets.push_back(std::ssize(columns)); }

  void append(const SparseRows& source, Range source_rows);
  void append(const SparseRows& source) { append(source, {0, source.rows()}); }
  /// Removes the rows and keeps the memory.
  void clear();
};

/// The listed rows, in the order given.
[[nodiscard]] SparseRows select_rows(const SparseRows& source, std::span<const Index> rows);

/// The listed columns, which must ascend, numbered from zero.
[[nodiscard]] SparseRows select_columns(const SparseRows& source, std::span<const SmallIndex> columns);

[[nodiscard]] std::vector<Real> row_totals(const SparseRows& matrix);
[[nodiscard]] std::vector<Real> row_totals(const Table& table);
[[nodiscard]] std::vector<double> column_totals(const SparseRows& matrix);

/// Scales each row that is not all zero to sum to 1.
[[nodiscard]] Table rows_to_one(Table table);

[[nodiscard]] std::vector<Index> indices_of(Range range);

/// `values` are runs of order.size() items, each `width` long. In each run, item i becomes what item order[i] was.
template <class T>
void reorder(std::vector<T>& values, const std::vector<Index>& order, Index width = 1) {
  std::vector<T> before(order.size() * width);
  for (auto run = values.begin(); run != values.end(); run += std::ssize(before)) {
    std::copy_n(run, before.size(), before.begin());
    for (Index i = 0; i < std::ssize(order); ++i) std::copy_n(&before[order[i] * width], width, run + i * width);
  }
}

/// The places of the `count` highest scores, or of all if there are fewer. Ties go to the lower place.
[[nodiscard]] std::vector<Index> highest_first(const std::vector<double>& scores, Index count);

/// The mean of the two middle values, or NaN if there are none.
[[nodiscard]] double median(std::vector<double> values);

}  // namespace spotwise

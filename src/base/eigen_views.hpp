#pragma once
#include <Eigen/Core>

#include <iterator>
#include <vector>

#include "spotwise/types.hpp"

// Tables and lists as Eigen's types, for host code. The as_ functions share the memory; the others copy it as doubles.
namespace spotwise {

template <class T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
[[nodiscard]] Eigen::Map<RowMajorMatrix<T>> as_matrix(TableOf<T>& table) {
  return Eigen::Map<RowMajorMatrix<T>>(table.values.data(), table.rows, table.columns);
}

/// `values` is a std::vector, or a table's row.
template <class Values>
[[nodiscard]] auto as_array(const Values& values) {
  using Column = Eigen::Array<typename Values::value_type, Eigen::Dynamic, 1>;
  return Eigen::Map<const Column>(values.data(), std::ssize(values));
}

template <class T>
[[nodiscard]] Eigen::MatrixXd to_matrix(const TableOf<T>& table) {
  return Eigen::Map<const RowMajorMatrix<T>>(table.values.data(), table.rows, table.columns).template cast<double>();
}

/// The listed rows, in the order given.
template <class T>
[[nodiscard]] Eigen::MatrixXd matrix_of_rows(const TableOf<T>& table, const std::vector<Index>& rows) {
  return Eigen::MatrixXd::NullaryExpr(std::ssize(rows), table.columns,
                                      [&](Index i, Index j) { return static_cast<double>(table(rows[i], j)); });
}

/// The listed columns, in the order given.
template <class T>
[[nodiscard]] Eigen::MatrixXd matrix_of_columns(const TableOf<T>& table, const std::vector<Index>& columns) {
  return Eigen::MatrixXd::NullaryExpr(table.rows, std::ssize(columns),
                                      [&](Index i, Index j) { return static_cast<double>(table(i, columns[j])); });
}

}  // namespace spotwise

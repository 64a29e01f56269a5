#pragma once
#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// The listed rows, in the order given.
[[nodiscard]] SparseRows select_rows(const SparseRows& source, std::span<const Index> rows);
/// Likewise, and each of the source's arrays is freed once it is copied, so that the rows are never held twice.
[[nodiscard]] SparseRows select_rows(SparseRows&& source, std::span<const Index> rows);

/// What one of a sparse matrix's two arrays has of the listed rows.
template <class T>
[[nodiscard]] std::vector<T> entries_of_rows(const std::vector<T>& all, const std::vector<Index>& offsets,
                                             std::span<const Index> rows) {
  Index entries = 0;
  for (const Index row : rows) entries += offsets[row + 1] - offsets[row];
  std::vector<T> picked;
  picked.reserve(entries);
  for (const Index row : rows) picked.insert(picked.end(), all.begin() + offsets[row], all.begin() + offsets[row + 1]);
  return picked;
}

/// The listed columns, which must ascend, numbered from zero.
[[nodiscard]] SparseRows select_columns(const SparseRows& source, std::span<const SmallIndex> columns);

[[nodiscard]] std::vector<Real> row_totals(const SparseRows& matrix);
[[nodiscard]] std::vector<Real> row_totals(const Table& table);
[[nodiscard]] std::vector<double> column_totals(const SparseRows& matrix);
[[nodiscard]] std::vector<double> column_totals(const SparseRows& matrix, std::span<const Index> rows);

/// Scales each row that is not all zero to sum to 1.
[[nodiscard]] Table rows_to_one(Table table);

[[nodiscard]] std::vector<Index> indices_of(Range range);

/// What a function, or a pointer to a member, gives for each item, in order.
template <class Items, class Function>
[[nodiscard]] auto transformed(const Items& items, const Function& function) {
  using T = std::ranges::range_value_t<Items>;
  std::vector<std::decay_t<std::invoke_result_t<const Function&, const T&>>> results;
  results.reserve(items.size());
  for (const T& item : items) results.push_back(std::invoke(function, item));
  return results;
}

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

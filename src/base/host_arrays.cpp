#include "base/host_arrays.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace spotwise {
namespace {

SparseRows lay_out_rows(const SparseRows& source, std::span<const Index> rows) {
  SparseRows empty(source.num_columns);
  for (const Index row : rows) empty.offsets.push_back(empty.offsets.back() + source.entries(row).size());
  return empty;
}

}  // namespace

void SparseRows::append(const SparseRows& source, Range source_rows) {
  const Index first = source.offsets[source_rows.begin];
  const Index last = source.offsets[source_rows.end];
  const Index shift = std::ssize(columns) - first;
  for (Index row = source_rows.begin; row < source_rows.end; ++row) offsets.push_back(source.offsets[row + 1] + shift);
  columns.insert(columns.end(), source.columns.begin() + first, source.columns.begin() + last);
  values.insert(values.end(), source.values.begin() + first, source.values.begin() + last);
}

void SparseRows::reserve(Index entries) {
  columns.reserve(entries);
  values.reserve(entries);
}

void SparseRows::clear() {
  offsets.assign(1, 0);
  columns.clear();
  values.clear();
}

SparseRows select_rows(const SparseRows& source, std::span<const Index> rows) {
  SparseRows selected = lay_out_rows(source, rows);
  selected.columns = entries_of_rows(source.columns, source.offsets, rows);
  selected.values = entries_of_rows(source.values, source.offsets, rows);
  return selected;
}

SparseRows select_rows(SparseRows&& source, std::span<const Index> rows) {
  SparseRows selected = lay_out_rows(source, rows);
  selected.columns = entries_of_rows(std::exchange(source.columns, {}), source.offsets, rows);
  selected.values = entries_of_rows(std::exchange(source.values, {}), source.offsets, rows);
  return selected;
}

SparseRows select_columns(const SparseRows& source, std::span<const SmallIndex> columns) {
  std::vector<SmallIndex> renumbered(source.num_columns, -1);
  for (SmallIndex j = 0; j < std::ssize(columns); ++j) renumbered[columns[j]] = j;
  SparseRows selected(std::ssize(columns));
  selected.reserve(std::ranges::count_if(source.columns, [&](SmallIndex g) { return renumbered[g] >= 0; }));
  for (Index row = 0; row < source.rows(); ++row) {
    for (Index e = source.offsets[row]; e < source.offsets[row + 1]; ++e) {
      if (const SmallIndex column = renumbered[source.columns[e]]; column >= 0) selected.add(column, source.values[e]);
    }
    selected.end_row();
  }
  return selected;
}

std::vector<Real> row_totals(const SparseRows& matrix) {
  std::vector<Real> totals(matrix.rows());
  const auto values = matrix.values.begin();
  for (Index row = 0; row < matrix.rows(); ++row) {
    totals[row] =
        static_cast<Real>(std::accumulate(values + matrix.offsets[row], values + matrix.offsets[row + 1], 0.0));
  }
  return totals;
}

std::vector<Real> row_totals(const Table& table) {
  std::vector<Real> totals(table.rows);
  for (Index i = 0; i < table.rows; ++i)
    totals[i] = static_cast<Real>(std::accumulate(table.row(i).begin(), table.row(i).end(), 0.0));
  return totals;
}

std::vector<double> column_totals(const SparseRows& matrix) {
  std::vector<double> totals(matrix.num_columns);
  for (std::size_t e = 0; e < matrix.values.size(); ++e) totals[matrix.columns[e]] += matrix.values[e];
  return totals;
}

std::vector<double> column_totals(const SparseRows& matrix, std::span<const Index> rows) {
  std::vector<double> totals(matrix.num_columns);
  for (const Index i : rows) {
    for (Index e = matrix.offsets[i]; e < matrix.offsets[i + 1]; ++e) totals[matrix.columns[e]] += matrix.values[e];
  }
  return totals;
}

Table rows_to_one(Table table) {
  const std::vector<Real> totals = row_totals(table);
  for (Index i = 0; i < table.rows; ++i) {
    for (Index j = 0; totals[i] > 0 && j < table.columns; ++j) table(i, j) /= totals[i];
  }
  return table;
}

std::vector<Index> highest_first(const std::vector<double>& scores, Index count) {
  std::vector<Index> order = indices_of({0, std::ssize(scores)});
  std::ranges::stable_sort(order, std::greater(), [&](Index place) { return scores[place]; });
  order.resize(std::min(count, std::ssize(order)));
  return order;
}

std::vector<Index> indices_of(Range range) {
  std::vector<Index> indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return indices;
}

double median(std::vector<double> values) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace spotwise

#include "base/host_arrays.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/host_tasks.hpp"
#include "base/kept_entries.hpp"

namespace spotwise {
namespace {

/// Fewer entries than this are not worth waking a thread for.
constexpr Index task_entries = 1 << 17;

/// Most of the time goes on fresh pages, which two threads can take at once.
void fill_both(Index entries, const auto& columns, const auto& values) {
  if (entries >= task_entries) return run_host_tasks(2, [&](Index array) { array == 0 ? columns() : values(); });
  columns();
  values();
}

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
  const auto extend = [&](auto& array, const auto& from) {
    array.insert(array.end(), from.begin() + first, from.begin() + last);
  };
  fill_both(
      last - first, [&] { extend(columns, source.columns); }, [&] { extend(values, source.values); });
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
  fill_both(
      selected.offsets.back(), [&] { selected.columns = entries_of_rows(source.columns, source.offsets, rows); },
      [&] { selected.values = entries_of_rows(source.values, source.offsets, rows); });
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
  return renumber_columns(source, renumbered, std::ssize(columns));
}

std::vector<Real> row_totals(const SparseRows& matrix) {
  std::vector<Real> totals(matrix.rows());
  const Index task_rows = 1 + matrix.rows() * task_entries / (1 + matrix.offsets.back());
  run_host_tasks({0, matrix.rows()}, task_rows, [&](Range rows) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Range entries = matrix.entries(row);
      totals[row] = static_cast<Real>(sum_entries(std::span(matrix.values).subspan(entries.begin, entries.size())));
    }
  });
  return totals;
}

std::vector<Real> row_totals(const Table& table) {
  std::vector<Real> totals(table.rows);
  for (Index i = 0; i < table.rows; ++i)
    totals[i] = static_cast<Real>(std::accumulate(table.row(i).begin(), table.row(i).end(), 0.0));
  return totals;
}

std::vector<double> column_totals(const SparseRows& matrix) {
  const Index entries = std::ssize(matrix.values);
  DoubleTable parts(std::min<Index>(1 + entries / task_entries, 8), matrix.num_columns);
  run_host_tasks({0, parts.rows}, 1, [&](Range one) {
    const Index part = one.begin;
    double* sums = parts.values.data() + part * parts.columns;
    const Range own = even_part(entries, parts.rows, part);
    for (Index e = own.begin; e < own.end; ++e) sums[matrix.columns[e]] += matrix.values[e];
  });
  std::vector<double> totals(matrix.num_columns);
  for (Index part = 0; part < parts.rows; ++part)
    std::ranges::transform(totals, parts.row(part), totals.begin(), std::plus());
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
  std::vector<std::pair<double, Index>> ranked;
  ranked.reserve(scores.size());
  for (const double score : scores) ranked.emplace_back(std::isnan(score) ? HUGE_VAL : -score, ranked.size());
  if (count < std::ssize(ranked)) {
    std::ranges::nth_element(ranked, ranked.begin() + count);
    ranked.resize(count);
  }
  std::ranges::sort(ranked);
  return transformed(ranked, &std::pair<double, Index>::second);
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

#include "base/linalg/sparse_ops.hpp"

#include <numeric>

#include "base/math.hpp"
#include "base/parallel/block_sums.hpp"
#include "base/parallel/for_each.hpp"

namespace spotwise {

SparseMatrix normalise_rows(const SparseMatrix& counts, Real total, RowScale scale) {
  const auto values = allocate_array<Real>("spotwise::linalg::normalised", std::ssize(counts.values));
  for_each_row(
      "spotwise::linalg::normalise_rows", counts.rows(), SPOTWISE_ROW_LAMBDA(lanes, row) {
        const Index first = counts.offsets(row);
        normalise_row(lanes, counts.values.data() + first, counts.offsets(row + 1) - first, total, scale,
                      values.data() + first);
      });
  return {counts.num_columns, counts.offsets, counts.columns, values};
}

SparseRows compress(const Matrix& dense) {
  const auto lengths = allocate_array<Index>("spotwise::linalg::lengths", num_rows(dense));
  for_each_row(
      "spotwise::linalg::count_entries", num_rows(dense), SPOTWISE_ROW_LAMBDA(lanes, row) {
        const Real* values = row_of(dense, row);
        const int length = lanes.sum(num_columns(dense), [&](Index j) { return values[j] != 0 ? 1 : 0; });
        lanes.once([&] { lengths(row) = length; });
      });
  SparseRows sparse(num_columns(dense));
  const std::vector<Index> host_lengths = to_host(lengths);
  std::partial_sum(host_lengths.begin(), host_lengths.end(), std::back_inserter(sparse.offsets));

  const auto offsets = to_device("spotwise::linalg::offsets", sparse.offsets);
  const auto columns = allocate_array<SmallIndex>("spotwise::linalg::columns", sparse.offsets.back());
  const auto values = allocate_array<Real>("spotwise::linalg::values", sparse.offsets.back());
  for_each(
      "spotwise::linalg::compress", num_rows(dense), KOKKOS_LAMBDA(Index row) {
        // Writing every value and stepping past only the non-zero ones avoids a branch that cannot be predicted.
        for (Index j = 0, e = offsets(row); e < offsets(row + 1); ++j) {
          columns(e) = static_cast<SmallIndex>(j);
          values(e) = dense(row, j);
          e += dense(row, j) != 0 ? 1 : 0;
        }
      });
  sparse.columns = to_host(columns);
  sparse.values = to_host(values);
  return sparse;
}

ColumnMoments column_moments(const Layout& layout, const SparseMatrix& own_rows) {
  const Index width = own_rows.num_columns;
  const Index block_rows = layout.block_rows();
  BlockSums sums(layout.own_blocks(), 3 * width);
  const Matrix partials = sums.partials();
  for_each_row(
      "spotwise::linalg::column_moments", layout.own_blocks(), SPOTWISE_ROW_LAMBDA(lanes, block) {
        const Range rows = fixed_piece({0, own_rows.rows()}, block_rows, block);
        for (Index row = rows.begin; row < rows.end; ++row) {
          const Index first = own_rows.offsets(row);
          lanes.each(own_rows.offsets(row + 1) - first, [&](Index e) {
            Real* column = row_of(partials, block) + 3 * Index{own_rows.columns(first + e)};
            const Real value = own_rows.values(first + e);
            column[0] += value;
            column[1] += value * value;
            column[2] += 1;
          });
        }
      });
  const std::vector<Real> total = to_host(sums.total(layout));
  ColumnMoments moments;
  moments.rows = static_cast<double>(layout.total_rows());
  const double divisor = std::max(1.0, moments.rows);
  for (Index j = 0; j < width; ++j) {
    moments.mean.push_back(total[3 * j] / divisor);
    moments.mean_square.push_back(total[3 * j + 1] / divisor);
    moments.detected.push_back(total[3 * j + 2] / divisor);
  }
  return moments;
}

}  // namespace spotwise

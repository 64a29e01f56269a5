#pragma once
#include "spotwise/core/views.hpp"
#include "spotwise/parallel/layout.hpp"

namespace spotwise {

/// Adds up one row of partial sums from every block of a Layout. The rows are added in block order, so the total has
/// the same bits on any number of ranks and threads; each rank adds a share of the columns. Keeps its buffers.
class BlockSums {
 public:
  /// For layouts in which this rank owns at most `own_blocks` blocks.
  BlockSums(Index own_blocks, Index width);

  /// A row for each of this rank's blocks, for the caller to fill.
  [[nodiscard]] const Matrix& partials() const { return partials_; }

  /// The sums of the columns, on every rank; the next call overwrites them. Collective.
  const Vector& total(const Layout& layout);

 private:
  Matrix partials_;
  Matrix received_;
  Vector total_;
};

/// Sets sums(b, j) to the sum of column j over block b of `rows`. Not collective.
void sum_block_columns(const Matrix& rows, Index block_rows, const Matrix& sums);

/// The sums of the columns of a distributed matrix. Collective.
[[nodiscard]] std::vector<Real> sum_columns(const Layout& layout, const Matrix& own_rows);

}  // namespace spotwise

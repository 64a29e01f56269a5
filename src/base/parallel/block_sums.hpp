#pragma once
#include "base/parallel/layout.hpp"
#include "base/views.hpp"

namespace spotwise {

/// Adds up one row of partial sums from every block of a Layout. The rows are added in pairs, up one binary tree over
/// the blocks, so the total has the same bits on any number of ranks and threads. Each rank adds the subtrees that it
/// owns whole, and then a share of the columns of everyone's. Keeps its buffers.
class BlockSums {
 public:
  /// For layouts in which this rank owns at most `own_blocks` blocks.
  BlockSums(Index own_blocks, Index width);

  /// A row for each of this rank's blocks, for the caller to fill.
  [[nodiscard]] const Matrix& partials() const { return partials_; }

  /// The sums of the columns, on every rank; the next call overwrites them. Collective.
  const Vector& total(const Layout& layout);

 private:
  void plan(const Layout& layout);

  Matrix partials_;
  Index planned_blocks_ = -1;
  Array<SmallIndex> own_merges_;
  Array<SmallIndex> top_merges_;
  std::vector<Index> first_subtrees_;  ///< Of each rank, among all ranks' subtrees; then their number.
  Matrix subtrees_;
  Matrix received_;
  Vector total_;
};

/// Sets sums(b, j) to the sum of column j over block b of `rows`. Not collective.
void sum_block_columns(const Matrix& rows, Index block_rows, const Matrix& sums);

/// The sums of the columns of a distributed matrix. Collective.
[[nodiscard]] std::vector<Real> sum_columns(const Layout& layout, const Matrix& own_rows);

}  // namespace spotwise

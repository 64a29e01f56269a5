#pragma once
#include <map>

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
  /// How many times the top two rows of a stack are added up after each row is pushed.
  struct Merges {
    Array<SmallIndex> counts;
    Index deepest = 0;
  };
  struct Plan {
    Merges own;
    Merges top;
    std::vector<Index> first_subtrees;  ///< Of each rank, among all ranks' subtrees; then their number.
    Matrix subtrees;
    Matrix received;
  };

  static Merges upload(const std::vector<SmallIndex>& counts);
  static void merge_rows(const Matrix& rows, const Merges& merges, const Matrix& results);
  const Plan& plan(const Layout& layout);

  Matrix partials_;
  std::map<Index, Plan> plans_;  ///< By their layouts' blocks.
  Vector total_;
};

/// Sets sums(b, j) to the sum of column j over block b of `rows`. Not collective.
void sum_block_columns(const Matrix& rows, Index block_rows, const Matrix& sums);

/// The sums of the columns of a distributed matrix. Collective.
[[nodiscard]] std::vector<Real> sum_columns(const Layout& layout, const Matrix& own_rows);

}  // namespace spotwise

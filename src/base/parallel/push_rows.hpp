#pragma once
#include <vector>

#include "base/parallel/layout.hpp"
#include "base/views.hpp"

namespace spotwise {

struct RowMove {
  Index from;
  Index to;
};

/// Copies row `from` of `source` to row `to` of `target`, for each move. Not collective.
void copy_rows(const Matrix& source, const Array<RowMove>& moves, const Matrix& target);
/// Copies all rows. The two may be column slices.
void copy_rows(const Matrix& source, const Matrix& target);

/// Copies this rank's row `from` of `source` to the global row `to` of a matrix distributed by `layout`, of which
/// `target` is this rank's part. Collective.
void push_rows(const Matrix& source, const std::vector<RowMove>& moves, const Layout& layout, const Matrix& target);

/// This rank's part of a matrix distributed by `to`, whose row i is row `first` + i of one distributed by `from`, or
/// zero if that has no such row. Collective.
[[nodiscard]] Matrix deal_rows(const Layout& from, const Matrix& own, Index first, const Layout& to);

}  // namespace spotwise

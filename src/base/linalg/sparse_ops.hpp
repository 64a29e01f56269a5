#pragma once
#include "base/column_moments.hpp"
#include "base/math.hpp"
#include "base/parallel/layout.hpp"
#include "base/views.hpp"

namespace spotwise {

enum class RowScale { linear, logarithmic };

/// Scales each row to sum to `total`, then takes log(1 + x) if logarithmic. Zeros stay zeros.
[[nodiscard]] SparseMatrix normalise_rows(const SparseMatrix& counts, Real total, RowScale scale);

/// The same for one row, inside a kernel.
template <class Lanes>
KOKKOS_INLINE_FUNCTION void normalise_row(const Lanes& lanes, const Real* from, Index length, Real total,
                                          RowScale scale, Real* to) {
  const Real factor = total / larger(lanes.sum(length, [&](Index e) { return from[e]; }), 1e-20F);
  const bool linear = scale == RowScale::linear;
  lanes.each(length, [&](Index e) { to[e] = linear ? factor * from[e] : simd_log(1 + factor * from[e]); });
}

/// Sets out[0, width) to one row's dense form, inside a kernel.
template <class Lanes>
KOKKOS_INLINE_FUNCTION void expand_row(const Lanes& lanes, const SparseMatrix& sparse, Index row, Index width,
                                       Real* out) {
  const Index first = sparse.offsets(row);
  lanes.each(width, [&](Index j) { out[j] = 0; });
  lanes.each(sparse.offsets(row + 1) - first,
             [&](Index e) { out[sparse.columns(first + e)] = sparse.values(first + e); });
}

/// The non-zero entries of `dense`.
[[nodiscard]] SparseMatrix compress(const Matrix& dense);

/// Neither may be a slice.
[[nodiscard]] SparseMatrix stack_rows(const SparseMatrix& top, const SparseMatrix& bottom);

/// Of a distributed matrix. Collective.
[[nodiscard]] ColumnMoments column_moments(const Layout& layout, const SparseMatrix& own_rows);

}  // namespace spotwise

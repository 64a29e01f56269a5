#pragma once
#include "base/random.hpp"
#include "base/views.hpp"
#include "data/cells.hpp"

namespace spotwise {

/// The reference's cells, where kernels can draw from them.
struct CellPool {
  SparseMatrix counts;
  Array<Index> type_offsets;

  /// `counts` has the rows of `cells`, with any values, and must outlive the pool.
  CellPool(const Cells& cells, const SparseRows& cell_counts)
      : counts(borrow(cell_counts)), type_offsets(to_device("spotwise::pseudo::type_offsets", cells.type_offsets)) {}

  /// Draws `size` cells, their types in proportion to `weights`. Sets `genes` to their summed counts, and `truth` to
  /// each type's share of them.
  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void draw(const Lanes& lanes, Random& random, Index size, const Real* weights, Real* genes,
                                   Real* truth) const {
    const auto types = static_cast<Index>(type_offsets.extent(0)) - 1;
    lanes.each(counts.num_columns, [&](Index g) { genes[g] = 0; });
    lanes.each(types, [&](Index k) { truth[k] = 0; });
    for (Index drawn = 0; drawn < size; ++drawn) {
      const Index type = random.weighted(weights, types);
      const Index cell = type_offsets(type) + random.below(type_offsets(type + 1) - type_offsets(type));
      const Index first = counts.offsets(cell);
      lanes.each(counts.offsets(cell + 1) - first,
                 [&](Index e) { genes[counts.columns(first + e)] += counts.values(first + e); });
      lanes.once([&] { truth[type] += 1; });
    }
    lanes.each(types, [&](Index k) { truth[k] /= static_cast<Real>(size); });
  }
};

}  // namespace spotwise

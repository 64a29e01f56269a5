#include "base/linalg/row_primitives.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

/// The nearest centre c has the highest x · c - c · c / 2.
struct FindNearest {
  Matrix points;
  Matrix by_axis;  ///< A column for each centre, padded. The last row has the second term.
  Index count;
  Array<SmallIndex> nearest;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index padded = num_columns(by_axis);
    Real* scores = lanes.scratch(padded);
    lanes.each(padded, [&](Index c) { scores[c] = by_axis(num_columns(points), c); });
    combine_rows<true>(lanes, row_of(points, i), num_columns(points), rows_of(by_axis), padded, scores);
    SmallIndex best = 0;
    for (SmallIndex c = 1; c < count; ++c) best = scores[c] > scores[best] ? c : best;
    lanes.once([&] { nearest(i) = best; });
  }
};

}  // namespace

std::vector<SmallIndex> assign_to_centres(const Table& centres, const Table& points) {
  Table by_axis(centres.columns + 1, centres.rows);
  for (Index c = 0; c < centres.rows; ++c) {
    for (Index k = 0; k < centres.columns; ++k) {
      by_axis(k, c) = centres(c, k);
      by_axis(centres.columns, c) -= centres(c, k) * centres(c, k) / 2;
    }
  }
  const FindNearest kernel{borrow(points), to_device("spotwise::stats::centres", by_axis, simd_padding), centres.rows,
                           allocate_array<SmallIndex>("spotwise::stats::nearest", points.rows)};
  launch("spotwise::stats::nearest_centres", points.rows, num_columns(kernel.by_axis), kernel);
  return to_host(kernel.nearest);
}

}  // namespace spotwise

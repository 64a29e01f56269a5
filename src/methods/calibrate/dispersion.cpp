#include "methods/calibrate/dispersion.hpp"

#include "base/linalg/row_primitives.hpp"
#include "base/linalg/sparse_ops.hpp"
#include "base/parallel/block_sums.hpp"
#include "base/parallel/for_each.hpp"

namespace spotwise {
namespace {

constexpr Real usual_excess = 0.3F;  ///< What a gene is drawn towards where there is little to go on.
constexpr Real usual_weight = 3;
constexpr Real least_excess = 0.02F;
constexpr Real most_excess = 20.F;

/// Fills a block's row of `partials` with the numerators, then the denominators.
struct SumDispersion {
  SparseMatrix counts;
  Matrix fractions;
  Matrix cell_counts;  ///< Types × padded genes, up to a factor.
  Index block_rows;
  Matrix partials;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index block) const {
    const Index width = num_columns(cell_counts);
    const Range spots = fixed_piece({0, counts.rows()}, block_rows, block);
    Real* shape = lanes.scratch(2 * width);
    Real* found = shape + width;
    Real* sums = row_of(partials, block);
    lanes.each(2 * width, [&](Index j) { sums[j] = 0; });
    for (Index spot = spots.begin; spot < spots.end; ++spot) {
      combine_rows(lanes, row_of(fractions, spot), num_rows(cell_counts), rows_of(cell_counts), width, shape);
      expand_row(lanes, counts, spot, width, found);
      const Real factor =
          lanes.sum(width, [&](Index g) { return found[g]; }) / lanes.sum(width, [&](Index g) { return shape[g]; });
      lanes.each(width, [&](Index g) {
        const Real mean = factor * shape[g];
        const Real weight = 1 / ((mean + 1) * (mean + 1));
        sums[g] += weight * ((found[g] - mean) * (found[g] - mean) - mean);
        sums[width + g] += weight * mean * mean;
      });
    }
  }
};

}  // namespace

std::vector<Real> excess_variance(const Calibration& calibration, const Layout& spots, const SparseMatrix& counts,
                                  const Matrix& fractions) {
  Table cell_counts = calibration.basis();
  for (Index k = 0; k < cell_counts.rows; ++k) {
    for (Index g = 0; g < cell_counts.columns; ++g) cell_counts(k, g) *= calibration.size[k];
  }
  const Index width = round_up(cell_counts.columns, simd_padding);
  BlockSums sums(spots.own_blocks(), 2 * width);
  launch("spotwise::calibrate::sum_dispersion", spots.own_blocks(), 2 * width,
         SumDispersion{counts, fractions, to_device("spotwise::calibrate::cell_counts", cell_counts, simd_padding),
                       spots.block_rows(), sums.partials()});
  const std::vector<Real> total = to_host(sums.total(spots));
  std::vector<Real> excess(cell_counts.columns);
  for (Index g = 0; g < cell_counts.columns; ++g)
    excess[g] = std::clamp((total[g] + usual_weight * usual_excess) / (total[width + g] + usual_weight), least_excess,
                           most_excess);
  return excess;
}

}  // namespace spotwise

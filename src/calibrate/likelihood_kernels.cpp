#include "spotwise/calibrate/likelihood_kernels.hpp"

#include "spotwise/linalg/row_primitives.hpp"
#include "spotwise/parallel/for_each.hpp"

namespace spotwise {
namespace {

/// Genes handled at a time where a block's spots are summed, so that their part of the basis stays in cache.
constexpr Index strip_genes = 128;

KOKKOS_INLINE_FUNCTION Index num_strips(const DenseFit& fit) { return divide_up(num_columns(fit.basis), strip_genes); }

template <class Lanes>
KOKKOS_INLINE_FUNCTION void fitted_mean(const Lanes& lanes, const DenseFit& fit, Index spot, Range genes, Real* mean) {
  combine_rows(lanes, row_of(fit.abundance, spot), num_rows(fit.basis), rows_of(fit.basis, genes.begin), genes.size(),
               mean);
}

template <class Lanes>
KOKKOS_INLINE_FUNCTION void slope_parts(const Lanes& lanes, const DenseFit& fit, Index spot, Range genes, Real* up,
                                        Real* down) {
  fitted_mean(lanes, fit, spot, genes, up);
  const Real* counts = row_of(fit.counts, spot) + genes.begin;
  const Real* thetas = fit.theta.data() + genes.begin;
  lanes.each(genes.size(), [&](Index g) {
    const Real mean = up[g] + least_mean;
    const Real inverse = 1 / (mean * (mean + thetas[g]));  // one division serves both
    const Real count = counts[g];
    const Real theta = thetas[g];
    up[g] = count * (mean + theta) * inverse;
    down[g] = (count + theta) * mean * inverse;
  });
}

struct UpdateAbundance {
  DenseFit fit;
  Index steps;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index spot) const {
    const Index types = num_rows(fit.basis);
    const Index genes = num_columns(fit.basis);
    Real* up = lanes.scratch(2 * (genes + types));
    Real* down = up + genes;
    Real* up_sums = down + genes;
    Real* down_sums = up_sums + types;
    Real* abundance = row_of(fit.abundance, spot);
    Real* momentum = row_of(fit.momentum, spot);
    for (Index step = 0; step < steps; ++step) {
      slope_parts(lanes, fit, spot, {0, genes}, up, down);
      dot_rows(lanes, up, genes, rows_of(fit.basis), types, up_sums);
      dot_rows(lanes, down, genes, rows_of(fit.basis), types, down_sums);
      lanes.each(types, [&](Index k) { step_abundance(up_sums[k], down_sums[k], momentum[k], abundance[k]); });
    }
  }
};

/// Weights that lie down a column of a matrix.
struct ColumnWeights {
  const Real* first;
  Index pitch;

  KOKKOS_INLINE_FUNCTION Real operator[](Index i) const { return first[i * pitch]; }
};

/// An item is one strip of the genes of one block.
struct SumSlopes {
  static constexpr Index group_spots = 12;
  static constexpr Index scratch_floats = 2 * group_spots * strip_genes;

  DenseFit fit;
  Index block_rows;
  Matrix partials;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index item) const {
    const Index types = num_rows(fit.basis);
    const Index width = num_columns(fit.basis);
    const Index block = item / num_strips(fit);
    const Range genes = fixed_piece({0, width}, strip_genes, item % num_strips(fit));
    const Range spots = fixed_piece({0, num_rows(fit.counts)}, block_rows, block);
    Real* up = lanes.scratch(scratch_floats);
    Real* down = up + group_spots * strip_genes;
    Real* sums = row_of(partials, block) + genes.begin;
    for (Index row = 0; row < 2 * types; ++row) lanes.each(genes.size(), [&](Index g) { sums[row * width + g] = 0; });
    for (Index group = 0; group < divide_up(spots.size(), group_spots); ++group) {
      const Range members = fixed_piece(spots, group_spots, group);
      for (Index i = 0; i < members.size(); ++i) {
        slope_parts(lanes, fit, members.begin + i, genes, up + i * strip_genes, down + i * strip_genes);
      }
      for (Index k = 0; k < types; ++k) {
        const ColumnWeights weights{row_of(fit.abundance, members.begin) + k, pitch(fit.abundance)};
        combine_rows<true>(lanes, weights, members.size(), StridedRows{up, strip_genes}, genes.size(),
                           sums + k * width);
        combine_rows<true>(lanes, weights, members.size(), StridedRows{down, strip_genes}, genes.size(),
                           sums + (types + k) * width);
      }
    }
  }
};

/// Likewise.
struct SumDispersion {
  DenseFit fit;
  Index block_rows;
  Matrix partials;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index item) const {
    const Index width = num_columns(fit.basis);
    const Index block = item / num_strips(fit);
    const Range genes = fixed_piece({0, width}, strip_genes, item % num_strips(fit));
    const Range spots = fixed_piece({0, num_rows(fit.counts)}, block_rows, block);
    Real* means = lanes.scratch(strip_genes);
    Real* sums = row_of(partials, block) + genes.begin;
    lanes.each(genes.size(), [&](Index g) { sums[g] = sums[width + g] = 0; });
    for (Index spot = spots.begin; spot < spots.end; ++spot) {
      fitted_mean(lanes, fit, spot, genes, means);
      const Real* counts = row_of(fit.counts, spot) + genes.begin;
      lanes.each(genes.size(), [&](Index g) {
        const Real mean = means[g] + least_mean;
        const Real weight = 1 / ((mean + 1) * (mean + 1));
        sums[g] += weight * ((counts[g] - mean) * (counts[g] - mean) - mean);
        sums[width + g] += weight * mean * mean;
      });
    }
  }
};

}  // namespace

void update_abundance(const DenseFit& fit, Index steps) {
  launch("spotwise::calibrate::update_abundance", num_rows(fit.counts),
         2 * (num_columns(fit.basis) + num_rows(fit.basis)), UpdateAbundance{fit, steps});
}

void sum_slopes(const DenseFit& fit, Index block_rows, const Matrix& partials) {
  launch("spotwise::calibrate::sum_slopes", num_rows(partials) * num_strips(fit), SumSlopes::scratch_floats,
         SumSlopes{fit, block_rows, partials});
}

void sum_dispersion(const DenseFit& fit, Index block_rows, const Matrix& partials) {
  launch("spotwise::calibrate::sum_dispersion", num_rows(partials) * num_strips(fit), strip_genes,
         SumDispersion{fit, block_rows, partials});
}

}  // namespace spotwise

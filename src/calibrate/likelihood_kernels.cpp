#include "spotwise/calibrate/likelihood_kernels.hpp"

#include "spotwise/linalg/row_primitives.hpp"
#include "spotwise/parallel/for_each.hpp"

namespace spotwise {
namespace {

/// Genes handled at a time where a block's spots are summed, so that their part of the basis stays in cache.
constexpr Index strip_genes = 128;

template <int Width>
KOKKOS_INLINE_FUNCTION void fitted_mean(const DenseFit& fit, Index spot, Range genes, Real* mean) {
  combine_rows<Width>(row_of(fit.abundance, spot), num_rows(fit.basis), rows_of(fit.basis, genes.begin), genes.size(),
                      mean);
}

template <int Width>
KOKKOS_INLINE_FUNCTION void slope_parts(const DenseFit& fit, Index spot, Range genes, Real* up, Real* down) {
  using P = Pack<Width>;
  fitted_mean<Width>(fit, spot, genes, up);
  const Real* counts = row_of(fit.counts, spot) + genes.begin;
  const Real* thetas = fit.theta.data() + genes.begin;
  for (Index g = 0; g < genes.size(); g += Width) {
    const auto mean = P::load(up + g) + least_mean;
    const auto count = P::load(counts + g);
    const auto theta = P::load(thetas + g);
    const auto inverse = 1 / (mean * (mean + theta));  // one division serves both
    P::store(count * (mean + theta) * inverse, up + g);
    P::store((count + theta) * mean * inverse, down + g);
  }
}

struct UpdateAbundance {
  DenseFit fit;
  Index steps;

  template <int Width>
  KOKKOS_INLINE_FUNCTION void run(Index spot, Real* scratch) const {
    const Index types = num_rows(fit.basis);
    const Index genes = num_columns(fit.basis);
    Real* up = scratch;
    Real* down = up + genes;
    Real* up_sums = down + genes;
    Real* down_sums = up_sums + types;
    Real* abundance = row_of(fit.abundance, spot);
    for (Index step = 0; step < steps; ++step) {
      slope_parts<Width>(fit, spot, {0, genes}, up, down);
      dot_rows<Width>(up, genes, rows_of(fit.basis), types, up_sums);
      dot_rows<Width>(down, genes, rows_of(fit.basis), types, down_sums);
      for (Index k = 0; k < types; ++k) abundance[k] = stepped_abundance(abundance[k], up_sums[k], down_sums[k]);
    }
  }
};

struct SumSlopes {
  static constexpr Index group_spots = 16;

  DenseFit fit;
  Index block_rows;
  Matrix partials;

  template <int Width>
  KOKKOS_INLINE_FUNCTION void run(Index block, Real* scratch) const {
    const Index types = num_rows(fit.basis);
    const Index width = num_columns(fit.basis);
    const Range spots = fixed_piece({0, num_rows(fit.counts)}, block_rows, block);
    Real* up = scratch;
    Real* down = up + group_spots * strip_genes;
    Real* weights = down + group_spots * strip_genes;
    Real* sums = row_of(partials, block);
    for (Index j = 0; j < 2 * types * width; ++j) sums[j] = 0;
    for (Index group = 0; group < divide_up(spots.size(), group_spots); ++group) {
      const Range members = fixed_piece(spots, group_spots, group);
      for (Index k = 0; k < types; ++k) {
        for (Index i = 0; i < members.size(); ++i) weights[k * group_spots + i] = fit.abundance(members.begin + i, k);
      }
      for (Index strip = 0; strip < divide_up(width, strip_genes); ++strip) {
        const Range genes = fixed_piece({0, width}, strip_genes, strip);
        for (Index i = 0; i < members.size(); ++i) {
          slope_parts<Width>(fit, members.begin + i, genes, up + i * strip_genes, down + i * strip_genes);
        }
        for (Index row = 0; row < 2 * types; ++row) {
          combine_rows<Width, true>(weights + row % types * group_spots, members.size(),
                                    StridedRows{row < types ? up : down, strip_genes}, genes.size(),
                                    sums + row * width + genes.begin);
        }
      }
    }
  }
};

struct SumDispersion {
  DenseFit fit;
  Index block_rows;
  Matrix partials;

  template <int Width>
  KOKKOS_INLINE_FUNCTION void run(Index block, Real* means) const {
    const Index genes = num_columns(fit.basis);
    const Range spots = fixed_piece({0, num_rows(fit.counts)}, block_rows, block);
    Real* sums = row_of(partials, block);
    for (Index j = 0; j < 2 * genes; ++j) sums[j] = 0;
    for (Index spot = spots.begin; spot < spots.end; ++spot) {
      fitted_mean<Width>(fit, spot, {0, genes}, means);
      const Real* counts = row_of(fit.counts, spot);
      SPOTWISE_SIMD
      for (Index g = 0; g < genes; ++g) {
        const Real mean = means[g] + least_mean;
        const Real weight = 1 / ((mean + 1) * (mean + 1));
        sums[g] += weight * ((counts[g] - mean) * (counts[g] - mean) - mean);
        sums[genes + g] += weight * mean * mean;
      }
    }
  }
};

}  // namespace

void update_abundance(const DenseFit& fit, Index steps) {
  launch("spotwise::calibrate::update_abundance", num_rows(fit.counts),
         2 * (num_columns(fit.basis) + num_rows(fit.basis)), UpdateAbundance{fit, steps});
}

void sum_slopes(const DenseFit& fit, Index block_rows, const Matrix& partials) {
  launch("spotwise::calibrate::sum_slopes", num_rows(partials),
         SumSlopes::group_spots * (2 * strip_genes + num_rows(fit.basis)), SumSlopes{fit, block_rows, partials});
}

void sum_dispersion(const DenseFit& fit, Index block_rows, const Matrix& partials) {
  launch("spotwise::calibrate::sum_dispersion", num_rows(partials), num_columns(fit.basis),
         SumDispersion{fit, block_rows, partials});
}

}  // namespace spotwise

#pragma once
#include "spotwise/core/math.hpp"
#include "spotwise/core/views.hpp"

// The passes over a dense sample that calibration is made of. With mean = abundance · basis, the log-likelihood's
// slope by the mean is up - down, where up = count / mean and down = (count + theta) / (mean + theta).
namespace spotwise {

/// Genes are padded to a multiple of simd_padding, with zero counts and basis and a positive theta.
struct DenseFit {
  Matrix counts;     ///< This rank's spots × genes.
  Matrix abundance;  ///< Spots × types.
  Matrix basis;      ///< Types × genes.
  Vector theta;
};

inline constexpr Real least_mean = 1e-6F;

/// A multiplicative step, over-relaxed by the power 1.5. The floor lets a type come back.
KOKKOS_INLINE_FUNCTION Real stepped_abundance(Real abundance, Real up, Real down) {
  const Real ratio = up / down;
  return larger(1e-8F, abundance * ratio * sqrtf(ratio));
}

/// Takes `steps` steps on every spot's abundance, with the ratio (up · basisᵀ) / (down · basisᵀ).
void update_abundance(const DenseFit& fit, Index steps);

/// Fills each block's row of `partials` with abundanceᵀ · up, then abundanceᵀ · down: types × genes each.
void sum_slopes(const DenseFit& fit, Index block_rows, const Matrix& partials);

/// Fills each block's row of `partials` with Σ w ((count - mean)² - mean), then Σ w mean², where w = (mean + 1)⁻².
/// Their ratio estimates a gene's excess variance.
void sum_dispersion(const DenseFit& fit, Index block_rows, const Matrix& partials);

/// Turns abundances into fractions of cells.
KOKKOS_INLINE_FUNCTION void to_cell_fractions(const Real* abundance, const Real* size, Index types, Real* fractions) {
  Real total = 0;
  for (Index k = 0; k < types; ++k) total += abundance[k] / size[k];
  for (Index k = 0; k < types; ++k) fractions[k] = abundance[k] / size[k] / total;
}

}  // namespace spotwise

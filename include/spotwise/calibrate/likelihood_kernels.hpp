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
  Matrix momentum;   ///< Spots × types: each abundance's last step, at first 1.
  Matrix basis;      ///< Types × genes.
  Vector theta;
};

inline constexpr Real least_mean = 1e-6F;

inline constexpr Real least_abundance = 1e-8F;

/// A multiplicative step, over-relaxed by the power 1.5 and carrying half of the last one, as similar types are slow to
/// part. The floor lets a type come back.
KOKKOS_INLINE_FUNCTION void step_abundance(Real up, Real down, Real& momentum, Real& abundance) {
  const Real ratio = smaller(1e3F, larger(1e-3F, up / down));
  momentum = ratio * sqrtf(ratio * momentum);
  abundance = larger(least_abundance, abundance * momentum);
}

/// Takes `steps` steps on every spot's abundance, with the ratio (up · basisᵀ) / (down · basisᵀ).
void update_abundance(const DenseFit& fit, Index steps);

/// Fills each block's row of `partials` with abundanceᵀ · up, then abundanceᵀ · down: types × genes each.
void sum_slopes(const DenseFit& fit, Index block_rows, const Matrix& partials);

/// Fills each block's row of `partials` with Σ w ((count - mean)² - mean), then Σ w mean², where w = (mean + 1)⁻².
/// Their ratio estimates a gene's excess variance.
void sum_dispersion(const DenseFit& fit, Index block_rows, const Matrix& partials);

}  // namespace spotwise

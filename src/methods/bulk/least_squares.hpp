#pragma once
#include <optional>
#include <vector>

#include "methods/dsection/mixing_model.hpp"

namespace spotwise {

/// y ≈ proportions · x, with an x for each group of samples.
struct LeastSquares {
  DoubleTable x;                 ///< (Groups × types) × genes.
  DoubleTable unscaled;          ///< (Groups × types) × types: each group's (PᵀP)⁻¹.
  std::vector<double> variance;  ///< Of each gene's residuals.
  double freedom = 0;
};

/// A type whose proportions in those samples are a combination of the others', or -1.
[[nodiscard]] Index find_dependent_type(const DoubleTable& proportions, const std::vector<Index>& samples);

/// Every group's proportions must have full rank, and some degree of freedom must remain.
[[nodiscard]] LeastSquares fit_least_squares(const DoubleTable& y, const DoubleTable& proportions,
                                             const std::vector<std::vector<Index>>& groups);

/// The priors that the manual leaves open: x is centred on least squares at the prior proportions, λ has a gamma fitted
/// to the residuals' precisions, and x's precision is that gamma's mean.
[[nodiscard]] MixingModel make_bulk_model(const DoubleTable& y, const DoubleTable& prior,
                                          const std::vector<Index>& condition_starts, double prior_weight);

/// Cuts the prior of x off at zero, and centres it on the best fit without negative values.
[[nodiscard]] MixingModel without_negatives(MixingModel model);

}  // namespace spotwise

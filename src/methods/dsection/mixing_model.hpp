#pragma once
#include <vector>

#include "base/host_arrays.hpp"

namespace spotwise {

/// DSection's model, for sample j of condition c, type t and gene g:
///   y[j, g] ~ Normal(Σ p[j, t] · x[c, t, g], 1 / (weight[j, g] · λ[g]))
///   x ~ Normal(prior_mean, 1 / prior_precision),  p[j] ~ Dirichlet(concentration[j]),  λ[g] ~ Gamma(shape, rate)
struct MixingModel {
  std::vector<Index> condition_starts;  ///< Samples come condition by condition; the last entry is their number.
  DoubleTable y;                        ///< Samples × genes.
  DoubleTable weights;                  ///< Likewise; if it has no rows, all are 1.
  DoubleTable prior_mean;               ///< (Conditions × types) × genes.
  DoubleTable prior_precision;
  DoubleTable concentration;  ///< Samples × types.
  double shape = 1;
  double rate = 1;
  bool non_negative = false;  ///< Cuts the prior of x off at zero.

  [[nodiscard]] Index types() const { return concentration.columns; }
  [[nodiscard]] Index conditions() const { return std::ssize(condition_starts) - 1; }
  [[nodiscard]] Range samples_of(Index condition) const {
    return {condition_starts[condition], condition_starts[condition + 1]};
  }
};

/// Scales each row to sum to 1, and lifts its zeros, which a Dirichlet prior cannot have.
[[nodiscard]] DoubleTable floor_proportions(DoubleTable proportions);

}  // namespace spotwise

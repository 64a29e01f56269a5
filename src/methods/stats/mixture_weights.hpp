#pragma once
#include <Eigen/Core>

namespace spotwise {

/// Each item's posterior over a mixture's components, from its `likelihoods` (items × components, each row up to a
/// factor). The weights are fitted to all items by EM, with `prior_items` more of each component.
[[nodiscard]] inline Eigen::MatrixXd mixture_posteriors(const Eigen::MatrixXd& likelihoods,
                                                        const Eigen::VectorXd& prior_items) {
  constexpr int steps = 200;
  Eigen::VectorXd weights = (prior_items.array() + 1e-2 * prior_items.sum()).matrix();
  for (int step = 0; step < steps; ++step) {
    const Eigen::VectorXd inverse_totals = (likelihoods * weights).cwiseInverse();
    weights = prior_items + weights.cwiseProduct(likelihoods.transpose() * inverse_totals);
    weights = weights.cwiseMax(1e-100);
  }
  return (likelihoods * weights).cwiseInverse().asDiagonal() * likelihoods * weights.asDiagonal();
}

}  // namespace spotwise

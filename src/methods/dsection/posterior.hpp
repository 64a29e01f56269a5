#pragma once
#include "base/parallel/communicator.hpp"
#include "methods/dsection/chain.hpp"

namespace spotwise {

/// Of the worst of all samples' proportions.
struct Convergence {
  double r_hat = 0;
  double effective_draws = 0;
  Index burn_in = 0;  ///< Of each chain, in the end.
  Index draws = 0;
  Index worst = 0;  ///< The place, among the proportions, of the one with the highest R-hat.

  [[nodiscard]] bool meets(const SamplingOptions& options) const {
    return r_hat <= options.most_r_hat && effective_draws >= options.least_effective_draws;
  }
};

inline constexpr Index trace_points = 150;

/// Pooled over the chains. The vectors are laid out like the model's prior_mean and concentration.
struct Posterior {
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<double> proportions;
  std::vector<double> worst_trace;  ///< `trace_points` evenly spaced draws of each chain in turn.
  Convergence convergence;
};

/// Chains are dealt out to the ranks in turn, model after model.
[[nodiscard]] int rank_of_chain(const Communicator& comm, Index model_number, Index chains, Index chain);
[[nodiscard]] bool runs_a_chain(const Communicator& comm, Index model_number, Index chains);

struct NumberedModel {
  Index number;       ///< It picks the seeds and the ranks.
  MixingModel model;  ///< Only ranks that run one of its chains read it.
};

/// Samples the models until each has converged or reached the limit, and gives every rank all posteriors. They do not
/// depend on the number of ranks. Collective.
[[nodiscard]] std::vector<Posterior> sample_posteriors(const Communicator& comm,
                                                       const std::vector<NumberedModel>& models,
                                                       const SamplingOptions& options, const Progress& progress);

}  // namespace spotwise

#pragma once
#include "app/run_json.hpp"
#include "methods/dsection/posterior.hpp"

namespace spotwise {

/// Under the options' names.
inline Json describe(const SamplingOptions& options) {
  return {{"sampler", options.moves.sampler == Sampler::slice ? "slice" : "metropolis"},
          {"wp", options.moves.transition_weight},
          {"chains", options.chains},
          {"burn-in", options.burn_in},
          {"draws", options.draws},
          {"max-draws", options.draw_limit()}};
}

inline Json describe(const ColumnOptions& options) {
  return {{"replicate-key", options.replicate_key}, {"numeric", options.numeric}, {"categorical", options.categorical}};
}

inline Json describe(const Convergence& convergence, const SamplingOptions& options) {
  return {{"converged", convergence.meets(options)},
          {"r_hat", convergence.r_hat},
          {"ess", convergence.effective_draws},
          {"burn_in", convergence.burn_in},
          {"draws", convergence.draws}};
}

}  // namespace spotwise

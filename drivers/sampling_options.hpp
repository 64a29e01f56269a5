#pragma once
#include "base/error.hpp"
#include "commands.hpp"
#include "methods/dsection/posterior.hpp"

namespace spotwise {

inline void add_sampling_options(CLI::App& command, SamplingOptions& options, double& prior_weight) {
  for (CLI::Option* option :
       {add_number(command, "--w0", prior_weight, "Confidence in the prior proportions", 1e-3, 1e9),
        add_number(command, "--chains", options.chains, "Independent chains", 1, 1000),
        add_number(command, "--burn-in", options.burn_in, "Sweeps that a chain discards, B", 0, 1e8),
        add_number(command, "--draws", options.draws, "Sweeps that it keeps, S", 4, 1e8),
        command
            .add_option("--max-draws", options.max_draws, "Draws double up to this until the chains converge [8 × S]")
            ->check(between(4, 1e9))}) {
    option->group("Sampling");
  }
}

inline void check_sampling_options(const SamplingOptions& options) {
  if (options.draw_limit() < options.draws)
    refuse("--max-draws ({}) is below --draws ({})", options.max_draws, options.draws);
}

}  // namespace spotwise

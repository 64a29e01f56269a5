#pragma once
#include "app/deconvolve.hpp"
#include "methods/dsection/posterior.hpp"

namespace spotwise {

struct AtlasJob {
  DeconvolveJob deconvolution;  ///< With a sample sheet. Its seed is the whole job's.
  std::string baseline;         ///< The condition that the others are compared with; if empty, all pairs are.
  Index tiles = 100;            ///< Into which a replicate's spots are pooled.
  double prior_weight = 100;
  SamplingOptions sampling{.moves = {.joint_types = 12},
                           .chains = 2,
                           .burn_in = 300,
                           .draws = 300,
                           .most_r_hat = 1.1,
                           .least_effective_draws = 10};
};

/// Deconvolves a study, estimates each type's expression in each replicate, and tests across the replicates. Writes
/// its tables beside the deconvolution's, or leaves the results in that folder as they were. Collective.
/// @throws InputError on a fault in the files or options.
void atlas(const Communicator& comm, const AtlasJob& job);

/// As check_job(), with the study's design.
[[nodiscard]] std::string check_atlas(const Communicator& comm, const AtlasJob& job, Index ranks);

}  // namespace spotwise

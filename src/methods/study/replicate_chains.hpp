#pragma once
#include "methods/study/study_fit.hpp"

namespace spotwise {

struct ReplicateProfiles {
  std::vector<Posterior> posteriors;
  Index resumed = 0;  ///< How many came from the checkpoint.
};

/// Runs DSection on each replicate's tiles, and saves each posterior to the checkpoint. Collective.
[[nodiscard]] ReplicateProfiles sample_replicates(const AtlasJob& job, const StudyFit& study, const Deconvolved& run);

}  // namespace spotwise

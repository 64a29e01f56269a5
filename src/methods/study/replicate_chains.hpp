#pragma once
#include "methods/study/replicate_models.hpp"

namespace spotwise {

struct ReplicateProfiles {
  std::vector<Posterior> posteriors;
  Index resumed = 0;  ///< How many came from the checkpoint.
};

/// Runs DSection on each replicate's tiles, and saves each posterior to any checkpoint. Collective.
[[nodiscard]] ReplicateProfiles sample_replicates(const Communicator& comm, const StudyFit& study,
                                                  const ReplicateModels& replicates, const StudyOptions& options,
                                                  const Checkpoint* checkpoint, const Progress& progress);

}  // namespace spotwise

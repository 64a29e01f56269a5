#pragma once
#include "app/deconvolve.hpp"
#include "methods/dsection/posterior.hpp"

namespace spotwise {

struct AtlasJob {
  DeconvolveJob deconvolution;  ///< With a sample sheet. Its seed is the whole job's.
  StudyOptions options;
};

/// Deconvolves a study, estimates each type's expression in each replicate, and tests across the replicates. Writes
/// its tables beside the deconvolution's, or leaves the results in that folder as they were. Collective.
/// @throws InputError on a fault in the files or options.
void atlas(const Context& context, const AtlasJob& job);

/// As check_job(), with the study's design.
[[nodiscard]] std::string check_atlas(const Context& context, const AtlasJob& job, Index ranks);

}  // namespace spotwise

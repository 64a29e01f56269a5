#pragma once
#include "app/inputs.hpp"

namespace spotwise {

/// Says what the job's inputs hold, and how much memory each of `ranks` ranks will need; with a sample sheet, its
/// design too. With only a reference or only tissue, it describes that. Writes no file. Collective.
/// @throws InputError on whatever a run would refuse in the files' structure.
[[nodiscard]] std::string check_job(const Context& context, const AtlasJob& job, Index ranks);

[[nodiscard]] inline bool has_one_side(const DeconvolveJob& job) {
  const bool has_tissue = !job.spatial.empty() || !job.samples.empty();
  return has_tissue ? count_type_sources(job) == 0 : !job.reference.empty() && count_type_sources(job) == 1;
}

}  // namespace spotwise

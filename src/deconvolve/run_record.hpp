#pragma once
#include "spotwise/deconvolve/deconvolve.hpp"
#include "spotwise/io/tissue.hpp"

namespace spotwise {

/// What run.json says beyond the job and the log.
struct RunFacts {
  std::string reference_matrix;
  Index reference_cells = 0;
  std::vector<std::string> types;
  Index shared_genes = 0;
  std::vector<std::string> genes;
  Index sample_spots = 0;
  Index empty_spots = 0;
  GcnReport report;
};

/// The text of run.json. Collective.
[[nodiscard]] std::string describe_run(const DeconvolveJob& job, const Tissue& tissue, const RunFacts& facts,
                                       const RunLog& log);

}  // namespace spotwise

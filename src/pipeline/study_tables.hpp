#pragma once
#include "methods/study/replicate_chains.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// The same on every rank, but for the tiles' shares.
struct StudyEstimates {
  Design design;
  StudyOptions options;
  std::vector<std::string> types;
  StudyFit study;
  std::vector<Posterior> posteriors;
  Index resumed_replicates = 0;
};

[[nodiscard]] DataFrame tabulate_conditions(const StudyEstimates& results);
[[nodiscard]] DataFrame tabulate_profiles(const StudyEstimates& results);
[[nodiscard]] DataFrame tabulate_replicates(const StudyEstimates& results);
[[nodiscard]] DataFrame tabulate_abundance(const StudyEstimates& results, const std::vector<AbundanceTest>& tests);
[[nodiscard]] DataFrame tabulate_untested(const StudyEstimates& results, const std::vector<Untested>& untested);

}  // namespace spotwise

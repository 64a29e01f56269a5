#pragma once
#include "methods/study/replicate_chains.hpp"

namespace spotwise {

struct AtlasResults {
  const Design& design;
  const std::vector<std::string>& types;
  const StudyFit& study;
  const std::vector<Posterior>& posteriors;
  ExpressionTests expression;
  std::vector<AbundanceTest> abundance;
};

inline constexpr std::array atlas_tables{"expression.tsv", "tests.tsv",    "profiles.tsv",
                                         "abundance.tsv",  "untested.tsv", "replicates.tsv"};

/// Not collective.
void write_atlas_tables(const AtlasResults& results, const SamplingOptions& options, const StagedFiles& out);

}  // namespace spotwise

#pragma once
#include "data/tissue_reader.hpp"
#include "methods/study/design.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// A design, and which of this rank's spots each of its replicates has.
struct StudyPlan {
  Design design;
  std::vector<SmallIndex> replicate_of;  ///< For each spot, or -1. Empty if the replicates are whole samples.

  /// Numbered from zero, and ascending.
  [[nodiscard]] std::vector<Index> spots_of(const TissueReader& tissue, Index replicate) const;
};

/// What a replicate needs enough of, to tell the types apart: spots with counts in `genes`, and any `fractions`.
struct UsableSpots {
  Index types;
  const GeneMaps& genes;
  const Table* fractions;
};

/// Whether the regions are the niches that the job itself finds, as no sample has a column of that name.
[[nodiscard]] bool tests_niches(const TissueReader& tissue, const StudyOptions& options);

/// Until the `niches` that it tests are known, its replicates stay whole.
/// @throws InputError if the design is unsound, or a replicate has too few spots. Collective.
[[nodiscard]] StudyPlan plan_study(TissueReader& tissue, const StudyOptions& options, const UsableSpots& usable,
                                   const Factor* niches);

}  // namespace spotwise

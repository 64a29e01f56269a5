#pragma once
#include "data/tissue_reader.hpp"

namespace spotwise {

/// Spots to learn from, in curve order. All have counts.
struct LearningSample {
  Shared<Spot> spots;
  SparseRows counts;  ///< Of this rank's spots.
  Index num_slices;
};

struct SampleShape {
  Index spots;
  Index patch_spots = 100;
};

/// About so many spots, or all if there are no more. They are taken as whole patches, so that they keep their
/// neighbours, one from each equal stretch of the curve, so that they spread over the slices. Only the `learners`
/// get any. Collective.
/// @throws InputError if no spot has counts.
[[nodiscard]] LearningSample draw_sample(TissueReader& tissue, const GeneMaps& genes, const Curve& curve,
                                         Range learners, SampleShape shape, std::uint64_t seed);

/// A smaller sample of a sample, in evenly spaced patches. Collective.
[[nodiscard]] LearningSample thin_sample(const LearningSample& sample, SampleShape shape);

/// Sums each run of so many `bins`, which lie together as they follow the curve. A sum takes the place of its first
/// bin, and leaves out those of another slice. Collective.
[[nodiscard]] LearningSample pool_runs(const LearningSample& sample, Index bins);

/// Collective.
[[nodiscard]] double mean_depth(const LearningSample& sample);

}  // namespace spotwise

#pragma once
#include "spotwise/jobs.hpp"

namespace spotwise {

/// Objects, cut into a study's samples.
struct ObjectSamples {
  std::vector<Sample> samples;
  /// For each spot of those, its row among all the objects' rows. Empty if that is its own place.
  std::vector<Index> rows;
};

/// Without `keys`, each object is a sample.
/// @throws InputError if a spot has no sample, or a sample has several conditions or donors.
[[nodiscard]] ObjectSamples split_into_samples(std::vector<Dataset> objects,
                                               const std::optional<ObjectJob::StudyKeys>& keys);

}  // namespace spotwise

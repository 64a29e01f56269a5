#pragma once
#include "spotwise/jobs.hpp"

namespace spotwise {

/// Objects, cut into a study's samples.
struct ObjectSamples {
  std::vector<Sample> samples;
  /// For each spot of those, its row among all the objects' rows. Empty if that is its own place.
  std::vector<Index> rows;
};

/// Without `keys`, each object is a sample. The columns that `options` name become the samples' own.
/// @throws InputError if a spot has no sample, or a sample has several values in one of the columns.
[[nodiscard]] ObjectSamples split_into_samples(std::vector<Dataset> objects,
                                               const std::optional<ObjectJob::StudyKeys>& keys,
                                               const StudyOptions& options);

}  // namespace spotwise

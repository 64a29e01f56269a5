#pragma once
#include "spotwise/jobs.hpp"

namespace spotwise {

/// Objects, cut into a study's samples.
struct ObjectSamples {
  std::vector<Sample> samples;
  /// For each spot of those, its row among all the objects' rows. Empty if that is its own place.
  std::vector<Index> rows;
};

/// Without `keys`, each object is a sample. The columns that `options` name become the samples' own, as do those that
/// name donors or have one value in each.
/// @throws InputError if a spot has no sample, or a sample has several values in one of the columns.
[[nodiscard]] ObjectSamples split_into_samples(std::vector<Dataset> objects,
                                               const std::optional<ObjectJob::StudyKeys>& keys,
                                               const StudyOptions& options);

/// Its first `count` rows, by its columns' names.
[[nodiscard]] std::vector<std::map<std::string, std::string>> rows_of(const Annotations& table, Index count);

/// Lists as categorical the columns that `table` stores as categories or text, unless their kind is stated.
void heed_types(const Annotations& table, ColumnOptions& options);

}  // namespace spotwise

#pragma once
#include <string>
#include <vector>

#include "methods/dsection/mixing_model.hpp"
#include "methods/study/design.hpp"
#include "spotwise/data.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// DSection's two tables, with the samples put in order of their conditions.
struct BulkStudy {
  std::vector<std::string> genes;
  std::vector<std::string> types;
  std::vector<std::string> conditions;  ///< In the order in which they first appear.
  std::vector<Index> condition_starts;
  std::vector<Index> input_columns;  ///< Of each sample.
  std::vector<SmallIndex> varying;   ///< The genes that differ between samples; others have no finite precision.
  std::vector<double> first_values;  ///< Of every gene.
  DoubleTable y;                     ///< Samples × varying genes.
  DoubleTable prior;                 ///< Samples × types: positive, and summing to 1.
  Design design;                     ///< Of the tests. It numbers the samples and conditions as the rest does.

  [[nodiscard]] Range samples_of(Index condition) const {
    return {condition_starts[condition], condition_starts[condition + 1]};
  }
};

/// @throws InputError, with the cause and the place, if the tables are malformed or disagree, or if the samples are
/// too few or their proportions too alike to tell the types apart.
[[nodiscard]] BulkStudy make_bulk_study(const BulkTable& measured, const BulkTable& prior, const BulkOptions& options);

}  // namespace spotwise

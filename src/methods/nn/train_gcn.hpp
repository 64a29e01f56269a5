#pragma once
#include "base/progress.hpp"
#include "methods/nn/gcn.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// A graph whose first `num_labelled` nodes have a known composition.
struct LabelledGraph {
  Layout nodes;
  GraphMatrix graph;
  Matrix features;  ///< This rank's nodes × inputs.
  Matrix truth;     ///< This rank's nodes × types; rows of other nodes are not read.
  Index num_labelled;
  Matrix guess = {};  ///< Like `truth`: a first guess for the GCN to correct, if it has columns.
};

struct TrainedGcn {
  GcnWeights weights;  ///< Those of the epoch with the best validation loss.
  Matrix fractions;    ///< This rank's nodes × types, under those weights.
  GcnReport report;
};

/// Splits the labelled nodes at random into training, validation and test sets, and minimises the training set's
/// cross-entropy with full-batch Adam until the validation loss stops falling. Collective.
/// @throws InputError if a set would be empty.
[[nodiscard]] TrainedGcn train_gcn(const LabelledGraph& data, const GcnOptions& options, OperatorKind kind,
                                   std::uint64_t seed, const Progress& progress);

}  // namespace spotwise

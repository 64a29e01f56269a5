#pragma once
#include <functional>
#include <map>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "base/repeated_step.hpp"
#include "methods/nn/features.hpp"

namespace spotwise {

/// Where a lone rank stands in its pass.
struct PlaceInPass {
  Shuffle order{1, Random(0, Purpose::batches)};
  Index next = 0;
};

/// Passes over the features in random orders, a batch at a time, with each batch spread over the ranks.
class Batches {
 public:
  /// Given a batch's layout and this rank's rows of it. On a lone rank it must suit a RepeatedStep.
  using Visitor = std::function<void(const Layout& batch, const Matrix& rows)>;

  /// The features must outlive it.
  Batches(const Features& features, Index batch_size, Visitor visit);
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;

  /// No smaller batch gives any rank more than `own_blocks() + 1` blocks.
  [[nodiscard]] static Layout layout_of(const Features& features, Index batch_size);

  /// Visits every spot once. Collective.
  void pass(Random order, const Progress& progress);

 private:
  void pass_alone(const Shuffle& order, const Progress& progress);
  void pass_together(const Shuffle& order, const Progress& progress);

  const Features& features_;
  Index batch_size_;
  Visitor visit_;
  Matrix dense_;
  Array<PlaceInPass> place_;
  Array<Index> spots_;
  std::map<Index, RepeatedStep> steps_;  ///< By the batch's size, as the last may be short.
};

}  // namespace spotwise

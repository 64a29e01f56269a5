#pragma once
#include <vector>

#include "methods/graph/graph_operator.hpp"
#include "methods/nn/parameters.hpp"

// A layer is H · W_self + A (H · W_neighbours) + b, with or without the first term. Its weights are applied before the
// neighbours are gathered, so the halo carries the layer's narrow output. The two products lie side by side in one
// matrix, the "messages", whose left half then becomes the layer's output.
namespace spotwise {

/// Three layers, before training.
[[nodiscard]] GcnWeights random_gcn(Index inputs, Index hidden_width, Index types, bool self_weights,
                                    std::uint64_t seed);

/// A GCN on a partitioned graph, with what training needs. Its members are collective.
class Gcn {
 public:
  /// `features` are this rank's nodes' rows.
  Gcn(const GcnWeights& start, const Layout& nodes, Matrix features, const GraphMatrix& graph, OperatorKind kind);

  [[nodiscard]] const Parameters& parameters() const { return parameters_; }

  /// This rank's nodes × types, summing to 1; the next call overwrites them.
  Matrix forward();
  /// Where the caller puts the loss's derivative by each logit, between forward() and gradient().
  [[nodiscard]] Matrix logit_gradient() const;
  const Vector& gradient();

 private:
  [[nodiscard]] Matrix input_of(Index layer) const;

  Layout nodes_;
  Index types_;
  Matrix features_;
  GraphOperator graph_;
  GraphOperator transposed_;
  Parameters parameters_;
  std::vector<Matrix> messages_;
  std::vector<Matrix> gradients_;  ///< Of the loss, by each layer's messages.
};

/// Runs a trained GCN that has self weights, from its first layer's messages on, in their own memory. Returns this
/// rank's nodes × types, as a slice of `messages`, which must be at least as wide as every layer's. Collective.
[[nodiscard]] Matrix propagate(const GcnWeights& gcn, GraphOperator& graph, const Matrix& messages, Index block_rows);

}  // namespace spotwise

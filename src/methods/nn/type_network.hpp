#pragma once
#include "methods/graph/graph_operator.hpp"
#include "methods/graph/pyramid.hpp"
#include "methods/nn/learner.hpp"
#include "methods/nn/type_features.hpp"

// The default's GCN. Its first layer pools the spots' evidence over the graph and over a pyramid. The rest is one small
// perceptron that all types share, so it learns from a few hundred cells whatever the number of types.
namespace spotwise {

/// A spot's row of evidence is its corrected fractions, its depth, and the encoder's correction. The last columns may
/// be padding, which must be finite.
[[nodiscard]] inline Index evidence_width(Index types) {
  return std::max(2 * types + 2, round_up(types + 1, simd_padding));
}

/// Without spatial edges, no spot has a place in it. Collective.
[[nodiscard]] PyramidPlan plan_pooling(const Model& model, const Shared<Spot>& curve, const SliceFrames& frames);

/// How far, in pitches, a spot's fractions can depend on other spots' evidence.
[[nodiscard]] double pooling_reach(const Model& model);

/// The evidence of this rank's spots, and of what lies around them.
struct PooledEvidence {
  /// Uses up the `evidence`. It takes two halo exchanges. Collective.
  PooledEvidence(const Model& model, Matrix evidence, GraphOperator& graph, Pyramid& pyramid);

  /// Spots × types: the fractions within about a cell's width.
  [[nodiscard]] Matrix near_fractions() const;

  Index types;
  /// The fractions are now their excess over the tissue's, times the counts behind them, which can be summed.
  Matrix own;
  Matrix neighbours;
  PyramidSums sums;
  Matrix by_type;  ///< Padded rows of the tissue's fractions, and of the last two features.
  Real usual_depth;
  Real usual_near_depth;
};

/// A row for each hidden unit. Then a row of weights that go
/// straight to the output, and at first give a spot its own fractions.
[[nodiscard]] Table random_perceptron(Index hidden_width, std::uint64_t seed);

/// The perceptron with what training needs.
class TypeNetwork final : public Learner {
 public:
  TypeNetwork(const Table& start, const Layout& nodes, const PooledEvidence& evidence);

  [[nodiscard]] const Parameters& parameters() const override { return parameters_; }
  Matrix forward() override;
  [[nodiscard]] Matrix logit_gradient() const override { return slice_columns(logit_gradient_, {0, types_}); }
  const Vector& gradient() override;

 private:
  Layout nodes_;
  Index types_;
  Parameters parameters_;
  Matrix features_;  ///< A spot's row has each feature's padded types.
  Matrix fractions_;
  Matrix logit_gradient_;
};

/// Gives this rank's spots × types, in memory of the `evidence`. Bins smaller than a cell then share their answer with
/// their neighbours, which takes a third halo exchange. Collective.
[[nodiscard]] Matrix run_type_network(const Model& model, const PooledEvidence& evidence, GraphOperator& graph);

}  // namespace spotwise

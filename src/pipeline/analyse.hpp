#pragma once
#include "methods/details/count_splitter.hpp"
#include "pipeline/outputs.hpp"

namespace spotwise {

/// Takes a job's results as they are made, in the order of these functions. All are collective. This one drops them.
// NOLINTBEGIN(performance-unnecessary-value-param): the others keep them
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void take_curve(const Curve& /*curve*/) {}
  /// The one that an earlier run of this job learned, if that is being resumed.
  [[nodiscard]] virtual std::optional<Model> recall_model() { return std::nullopt; }
  /// Once the model is known, and so its sorted types, any groups of them, and what list_outputs() says.
  virtual void expect(const Model& /*model*/, const std::vector<std::string>& /*types*/,
                      const std::vector<std::string>& /*groups*/, const Outputs& /*outputs*/) {}
  /// Null if finished work is not kept.
  [[nodiscard]] virtual const Checkpoint* open_checkpoint() { return nullptr; }
  /// What takes the estimator's layers, if they are wanted.
  [[nodiscard]] virtual PieceTaker take_layers() { return {}; }
  virtual void take_counts(const CountSplitter& /*splitter*/, const std::vector<std::string>& /*types*/) {}
  /// The labels and the niches. The outputs of a part come together.
  virtual void take_details(Outputs /*outputs*/) {}
  /// What takes all other outputs, the fractions first. The estimates have their counts, and are only lent.
  [[nodiscard]] virtual PieceTaker take_pieces(const Estimates& /*estimates*/) { return {}; }
  virtual void take_study(Expression /*expression*/, Tests /*tests*/) {}
};
// NOLINTEND(performance-unnecessary-value-param)

/// The order of every job's stages. The estimates keep their tables only if the request keeps the layers and has no
/// study. Given fractions come back without a model or a diagnosis. Collective.
[[nodiscard]] Analysis analyse(const Context& context, Plan& plan, Sink& sink);

}  // namespace spotwise

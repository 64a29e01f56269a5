#pragma once
#include "data/estimates.hpp"
#include "methods/calibrate/binding.hpp"
#include "pipeline/material.hpp"
#include "pipeline/tissue_links.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// What learning has worked out already, of what applying the model to the same tissue needs.
struct WorkAhead {
  std::optional<TissueLinks> links{};
  Fractions fractions{};
};

/// The same model on every rank. Its calibration is always there, as the fit is judged by it.
struct Learned {
  Model model;
  std::optional<SliceCorrection> correction{};
  WorkAhead ahead{};
};

/// A model, and the tissue that it is applied to.
struct Application {
  const Model& model;  ///< Adapted by the binding.
  const Binding& binding;
  TissueReader& tissue;
  const Checkpoint* checkpoint;  ///< May be null.
  Workspace space{};
};

/// A number or two for each of this rank's spots.
struct SpotFits {
  std::vector<Real> totals;
  std::vector<Real> divergences;
  Index resumed_spots = 0;
  Table embedding{};  ///< Only where there is no model to make it from.
};

struct RawEstimate {
  SpotFits fits;
  /// Sets a piece of the fractions, and then of each layer, with the types in the model's order. It is called once for
  /// each piece of for_each_own_piece(), in order. Spots without counts may get anything.
  std::function<void(Range rows, std::span<Table> tables)> read;
  std::shared_ptr<PlacedCurve> curve{};  ///< If it linked the spots.
};

struct Estimate {
  Estimates estimates;
  std::shared_ptr<PlacedCurve> curve;
};

/// Is lent the outputs of one piece of for_each_own_piece() after another. Collective.
using PieceTaker = std::function<void(Range rows, const Outputs& piece)>;

/// What becomes of an estimator's layers.
struct LayerUse {
  std::vector<std::string> kept{};
  PieceTaker take{};
};

/// A way to get fractions. It has no state. Its functions are collective, and a `curve` is from order_spots().
class Estimator {
 public:
  struct Traits {
    std::vector<std::string> layers{};  ///< Those that its fractions come with.
    bool transductive = false;          ///< It learns from all spots on all ranks, and its model serves no others.
    bool has_intervals = true;
    bool drops_state_genes = true;  ///< As read_usable_genes() says.
    std::string caveat{};           ///< For the findings.
  };

  /// Bytes at the peaks of its two halves. A GPU holds all of the first.
  struct Memory {
    double learning = 0;
    double applying = 0;
    double applying_on_gpu = 0;
  };

  virtual ~Estimator() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  [[nodiscard]] virtual Memory memory(const JobSize& size, const Settings& settings) const = 0;
  [[nodiscard]] virtual Learned learn(Material material, TissueReader& tissue, const Curve& curve,
                                      RunLog& log) const = 0;
  /// The job must outlive the result.
  [[nodiscard]] virtual RawEstimate apply(const Application& job, Curve curve, WorkAhead ahead, RunLog& log) const = 0;

  /// Applies the model, checks that only spots without counts lack an answer, and puts that in its final form.
  [[nodiscard]] Estimate estimate(const Application& job, Curve curve, WorkAhead ahead, const LayerUse& layers,
                                  RunLog& log) const;
  /// How many of `ranks` learn from a tissue of so many spots. The rest would only add messages to its small steps.
  [[nodiscard]] Index count_learners(const Settings& settings, Index spots, Index ranks) const;
  /// How many hold no spots, so that the others can read and link theirs while those learn: all learners, or none.
  [[nodiscard]] Index count_spare_ranks(const Settings& settings, Index spots, Index ranks) const;
};

/// Fits each spot by the calibrated likelihood.
[[nodiscard]] const Estimator& likelihood_estimator();
/// Goes on from that: a GCN, trained on a twin of the tissue, corrects those fits.
[[nodiscard]] const Estimator& standard_estimator();
/// SD² as published: one GCN, trained on a graph of the pseudo-spots and all real spots.
[[nodiscard]] const Estimator& paper_estimator();

[[nodiscard]] const Estimator& choose_estimator(const Settings& settings);

/// @throws InputError if their estimator is transductive.
void require_reusable(const Settings& settings);

}  // namespace spotwise

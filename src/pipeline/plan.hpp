#pragma once
#include "methods/study/design.hpp"
#include "pipeline/estimators/estimator.hpp"
#include "spotwise/spotwise.hpp"

namespace spotwise {

struct Request;
struct Plan;

/// Outputs that follow from the fractions.
struct Derivation {
  Outputs outputs;  ///< Without values, but for a category's levels.
  std::function<bool(const Request&)> is_wanted;
  /// Gives a copy of those its values for a piece of the spots, from their fractions. It may find the last piece's
  /// there.
  using Filler = std::function<void(Range rows, const Table& fractions, std::span<Output> outputs)>;
  /// Both of its arguments outlive the result. Collective.
  std::function<Filler(const Plan&, const Analysis&)> prepare;
};

/// The intervals, the fractions of RNA, and the numbers of cells.
[[nodiscard]] std::vector<Derivation> standard_derivations();

/// The parts that a job is put together from.
struct Methods {
  const Estimator* estimator = nullptr;                          ///< If null, the settings choose it.
  std::vector<Derivation> derivations = standard_derivations();  ///< In the files' order.
};

/// What a job asks for, whether on files or on objects.
struct Request {
  TypeSource types;
  SharedGenes genes;  ///< That the tissue shares with those.
  Settings settings;  ///< A model's own, if that is where the types come from.
  DetailOptions details{};
  bool split_counts = false;
  std::optional<StudyOptions> study{};                         ///< It takes the settings' seed.
  std::function<Fractions(const TissueReader&)> read_given{};  ///< For a study, in place of deconvolving.
  bool wants_layers = true;   ///< The estimator's, the intervals, and the fractions of RNA.
  bool keeps_layers = false;  ///< Or else only the sink sees the estimator's.
  Index memory_limit = 0;
  /// At the peak of what takes the results.
  std::function<double(const JobSize&)> sink_bytes = [](const JobSize&) { return 0.0; };
  Methods methods{};
  Workspace space{};

  /// Null if there is a reference to learn from.
  [[nodiscard]] const Model* model() const {
    return std::holds_alternative<const Model*>(types) ? std::get<const Model*>(types) : nullptr;
  }
  [[nodiscard]] const Estimator& estimator() const {
    return methods.estimator != nullptr ? *methods.estimator : choose_estimator(settings);
  }
  [[nodiscard]] TypeOrigin origin() const {
    return std::visit([](const auto* source) { return source->origin; }, types);
  }
  [[nodiscard]] bool wants_intervals() const {
    return wants_layers && estimator().traits().has_intervals && !is_tissue_itself(origin());
  }
  [[nodiscard]] Index count_spare_ranks(Index spots, Index ranks) const {
    return model() != nullptr || read_given ? 0 : estimator().count_spare_ranks(settings, spots, ranks);
  }
};

/// A job that has passed every check that needs no long work.
struct Plan {
  Request request;
  TissueReader tissue;
  std::optional<Fractions> given{};
  std::optional<Design> design{};  ///< Of a study. Its replicates are still to be cut into any `tested_niches`.
  Index tested_niches = 0;
  double peak_bytes = 0;  ///< As predicted, of the busiest rank.
};

/// Collective.
/// @throws InputError on a request that this tissue cannot serve, or that does not fit its memory.
[[nodiscard]] Plan plan_job(Request request, TissueReader tissue, RunLog& log);

}  // namespace spotwise

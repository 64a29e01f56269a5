#pragma once
#include "base/job_size.hpp"
#include "data/estimates.hpp"
#include "data/learning_sample.hpp"
#include "methods/calibrate/binding.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

inline constexpr Index most_reviewed_spots = 5000;

/// A few thousand spots with counts, or pools of bins smaller than a cell. Only the first rank has more than the model.
struct ReviewedSpots {
  Model model;  ///< As it was applied, with its types sorted like the fractions'.
  std::vector<std::string> slices;
  std::vector<Spot> spots;
  SparseRows counts;  ///< Of the model's shared genes, as they were read.
  SparseRows chosen;  ///< Of its chosen genes, as they were fitted.
  Table fractions;
  Table embedding;                          ///< If the fractions came with one.
  std::vector<std::vector<Index>> regions;  ///< The spots of each unexplained region.

  /// The median counts of a spot, or of all the bins of a cell, among `counts` or `chosen`.
  [[nodiscard]] double cell_depth(const SparseRows& of_genes) const;
};

/// @throws InputError unless they have the types of that sorted model, and all their parts for so many spots.
void require_predicted(const Fractions& fractions, const Model& model, Index spots);

/// A bin smaller than a cell is too shallow to judge a reference by, so a model of such bins gets pools of them on the
/// root, in its shared genes. Collective.
[[nodiscard]] std::optional<LearningSample> draw_reviewed_pools(const Model& model, const Binding& binding,
                                                                TissueReader& tissue, const Curve& curve);

/// Any `caveat` of the estimator's is the last finding. Collective.
[[nodiscard]] Diagnosis diagnose(const Model& model, const Binding& binding, TissueReader& tissue,
                                 const Estimates& fractions, std::optional<LearningSample> pools,
                                 const std::string& caveat, RunLog& log);

/// Of the reviewed spots' counts, which stay for the report.
[[nodiscard]] inline double reviewed_bytes(const JobSize& size) {
  return entry_bytes * std::min<double>(size.spots, most_reviewed_spots) * size.spot_entries;
}
/// They are gathered, and then copied in the chosen genes.
[[nodiscard]] inline double diagnosis_bytes(const JobSize& size) {
  return reviewed_bytes(size) * (size.ranks == 1 ? 1.6 : 2.1) + 6 * real_bytes * size.types * size.shared_genes;
}

/// Fills in the verdict and its evidence, and the `regions` of `some`. The diagnosis has its unknown types already.
void judge_reference(ReviewedSpots& some, Diagnosis& diagnosis);
void warn_unless_good(const Diagnosis& diagnosis, RunLog& log);

/// Puts a diagnosis into sentences, and adds what else deserves doubt.
[[nodiscard]] std::vector<Finding> list_findings(const Diagnosis& diagnosis, Index shallow_spots, Index all_spots);

/// A spot with fewer counts than this is shallow.
inline constexpr Real shallow_counts = 10;

}  // namespace spotwise

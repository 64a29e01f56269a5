#pragma once
#include "methods/dsection/posterior.hpp"
#include "methods/stats/testing.hpp"
#include "methods/study/study_fit.hpp"

namespace spotwise {

/// DSection's model of each replicate, whose samples are its tiles.
///
/// A few hundred genes settle the proportions, so the chains take only those that best tell the types apart. Given the
/// proportions, each other gene's posterior is nearly normal, and needs no chain.
class ReplicateModels {
 public:
  /// The `tests`' fold changes move each replicate's prior towards its condition.
  ReplicateModels(const Design& design, const StudyFit& study, const std::vector<std::string>& types,
                  const std::vector<GeneTests>& tests, double prior_weight);

  /// Empty, unless this rank has the replicate's tiles.
  [[nodiscard]] MixingModel for_chains(Index replicate) const;
  /// Extends the chains' posterior to all genes. It needs the tiles.
  void extend(Index replicate, Posterior& posterior) const;

 private:
  [[nodiscard]] double factor(Index replicate, Index type, Index gene) const;
  [[nodiscard]] MixingModel make_model(Index replicate, const std::vector<Index>& genes) const;

  const StudyFit& study_;
  double prior_weight_;
  std::vector<Index> chosen_;
  std::vector<Table> folds_;  ///< Types × genes, for each contrast with the first one's baseline.
  DoubleTable doses_;         ///< Replicates × those: how much of each it has.
  DoubleTable scales_;        ///< Types × genes: the replicates' mean factor().
};

}  // namespace spotwise

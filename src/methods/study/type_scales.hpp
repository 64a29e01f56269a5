#pragma once
#include "base/eigen_views.hpp"
#include "methods/study/replicate_fit.hpp"

namespace spotwise {

/// The donors' coefficient of variation, where it has not been estimated.
inline constexpr double usual_donor_spread = 0.2;

/// What the replicates have in common, blind to the conditions.
struct StudyLevels {
  explicit StudyLevels(const std::vector<ReplicateFit>& fits);

  /// A fit's counting variances hold at the study's level. Few counts are skewed, so a share above that is judged by
  /// the variance halfway to it, which is this many times as high.
  [[nodiscard]] double variance_factor(Index type, Index gene, double share) const {
    const double level = std::max(shares(gene, type), 0.0);
    return (std::max((level + share) / 2, level) + background(gene)) / (level + background(gene));
  }

  /// For a regression of one replicate's profile, whose fit so far is `fitted`. They give Huber's loss, with a bend
  /// that lies beyond counting noise: the fit is a median where counts are many, and a mean where they are few.
  [[nodiscard]] Eigen::ArrayXd robust_weights(const ReplicateFit& fit, Index type, const Eigen::ArrayXd& fitted) const;

  Eigen::MatrixXd shares;  ///< Genes × types: means that are weighted against counting noise and the donors' spread.
  Eigen::ArrayXd background;  ///< What the other types add to a gene's noise, as a share.
};

/// Scales each replicate's profiles so that the genes that do not change are at the study's level. Those that do would
/// otherwise move all other shares.
void scale_types(std::vector<ReplicateFit>& fits);

}  // namespace spotwise

#include "methods/study/type_scales.hpp"

#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;

constexpr Index scaling_genes = 500;
constexpr double widest_scaling = 4;
constexpr double background_share = 0.5;  ///< Of the gene's share of all counts.
// The loss bends at so many errors, which are those of counting and this share of the fit.
constexpr double outlier_errors = 1.5;
constexpr double least_error = 0.03;

ArrayXd mark_best_measured(const StudyLevels& levels, const std::vector<ReplicateFit>& fits, Index type) {
  ArrayXd errors = ArrayXd::Zero(levels.shares.rows());
  for (const ReplicateFit& fit : fits) errors += as_array(fit.variance.row(type)).inverse();
  errors = levels.shares.col(type).array() * errors.sqrt();
  ArrayXd marks = ArrayXd::Zero(errors.size());
  for (const Index g : highest_first({errors.begin(), errors.end()}, scaling_genes)) marks(g) = 1;
  return marks;
}

/// A plain median of the ratios would be too low where the counts are few.
double find_scale(const StudyLevels& levels, const ReplicateFit& fit, Index type, const ArrayXd& is_used) {
  constexpr int steps = 15;
  const ArrayXd level = levels.shares.col(type).array().max(0);
  double scale = 1;
  for (int step = 0; step < steps; ++step) {
    const ArrayXd weighted = is_used * level * levels.robust_weights(fit, type, scale * level);
    scale = ((weighted * as_array(fit.shares.row(type))).sum() + 1) / ((weighted * level).sum() + 1);
    scale = std::clamp(scale, 1 / widest_scaling, widest_scaling);
  }
  return scale;
}

}  // namespace

StudyLevels::StudyLevels(const std::vector<ReplicateFit>& fits)
    : shares(fits[0].shares.columns, fits[0].shares.rows), background(ArrayXd::Zero(shares.rows())) {
  for (const ReplicateFit& fit : fits) background += as_array(fit.gene_counts);
  background = background_share * (background + 1) / background.sum();
  for (Index t = 0; t < shares.cols(); ++t) {
    ArrayXd mean = ArrayXd::Zero(shares.rows());
    for (const ReplicateFit& fit : fits) mean += as_array(fit.shares.row(t)) / static_cast<double>(fits.size());
    ArrayXd sum = ArrayXd::Zero(mean.size());
    ArrayXd total = sum;
    for (const ReplicateFit& fit : fits) {
      const ArrayXd weights = 1 / (as_array(fit.variance.row(t)) + (usual_donor_spread * mean).square());
      sum += weights * as_array(fit.shares.row(t));
      total += weights;
    }
    shares.col(t) = sum / total;
  }
}

ArrayXd StudyLevels::robust_weights(const ReplicateFit& fit, Index type, const ArrayXd& fitted) const {
  return ArrayXd::NullaryExpr(shares.rows(), [&](Index g) {
    const double share = fit.shares(type, g);
    const double donors = std::pow(usual_donor_spread * shares(g, type), 2);
    const double variance =
        fit.variance(type, g) * variance_factor(type, g, share) + std::pow(least_error * fitted(g), 2);
    const double errors = std::abs(share - fitted(g)) / std::sqrt(variance);
    return 1 / ((fit.variance(type, g) + donors) * std::max(1.0, errors / outlier_errors));
  });
}

void scale_types(std::vector<ReplicateFit>& fits) {
  const StudyLevels levels(fits);
  run_host_tasks(levels.shares.cols(), [&](Index t) {
    const ArrayXd is_used = mark_best_measured(levels, fits, t);
    for (ReplicateFit& fit : fits) {
      const double scale = find_scale(levels, fit, t, is_used);
      as_matrix(fit.shares).row(t) /= scale;
      as_matrix(fit.variance).row(t) /= scale * scale;
    }
  });
}

}  // namespace spotwise

#include "methods/study/unmix_types.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>

#include "base/host_tasks.hpp"
#include "methods/study/design_fit.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double blend_spread = 0.1;  // the prior SD of how much of one type's profile shows in another's
constexpr double outlier_errors = 2;

/// The part of `departure` that is a blend of the `levels`, under Cauchy's loss.
VectorXd fit_blend(const MatrixXd& levels, const VectorXd& departure, const ArrayXd& variance) {
  constexpr int steps = 5;
  VectorXd blend = VectorXd::Zero(departure.size());
  for (int step = 0; step < steps; ++step) {
    const ArrayXd squares = (departure - blend).array().square();
    const MatrixXd weighted =
        (variance + squares / (outlier_errors * outlier_errors)).inverse().matrix().asDiagonal() * levels;
    MatrixXd information = weighted.transpose() * levels;
    information.diagonal().array() += 1 / (blend_spread * blend_spread);
    blend = levels * information.llt().solve(weighted.transpose() * departure);
  }
  return blend;
}

/// A real response can look like a blend too, so none is taken out unless the conditions differ in depth. From twofold
/// on, all of it is.
double share_due_to_depth(const std::vector<VectorXd>& influences, const std::vector<ReplicateFit>& fits) {
  VectorXd octaves(fits.size());
  for (Index r = 0; r < octaves.size(); ++r) octaves(r) = std::log2(fits[r].depth);
  double widest = 0;
  for (const VectorXd& influence : influences) widest = std::max(widest, std::abs(influence.dot(octaves)));
  return std::min(1.0, widest);
}

/// Genes × types.
MatrixXd all_levels(const std::vector<ReplicateFit>& fits) {
  MatrixXd levels(fits[0].shares.columns, fits[0].shares.rows);
  for (Index t = 0; t < levels.cols(); ++t) levels.col(t) = as_array(study_levels(fits, t)).matrix();
  return levels;
}

}  // namespace

std::vector<double> study_levels(const std::vector<ReplicateFit>& fits, Index type) {
  ArrayXd mean = ArrayXd::Zero(fits[0].shares.columns);
  for (const ReplicateFit& fit : fits) mean += as_array(fit.shares.row(type)) / static_cast<double>(fits.size());
  ArrayXd sum = ArrayXd::Zero(mean.size());
  ArrayXd total = sum;
  for (const ReplicateFit& fit : fits) {
    const ArrayXd weights = 1 / (as_array(fit.variance.row(type)) + (usual_donor_spread * mean).square());
    sum += weights * as_array(fit.shares.row(type));
    total += weights;
  }
  const ArrayXd levels = sum / total;
  return std::vector<double>(levels.data(), levels.data() + levels.size());
}

std::vector<DoubleTable> unmix_types(const Design& design, std::vector<ReplicateFit>& fits) {
  const MatrixXd levels = all_levels(fits);
  const DesignFit model(design);
  std::vector<VectorXd> influences;
  influences.reserve(design.contrasts.size());
  for (const Contrast& contrast : design.contrasts) influences.push_back(model.influence(contrast));
  // Regions differ in composition in every replicate alike, which blends them as depth does.
  const double share = design.within_slices ? 1 : share_due_to_depth(influences, fits);
  std::vector taken(influences.size(), DoubleTable(levels.cols(), levels.rows()));
  run_host_tasks(levels.cols(), [&](Index t) {
    for (std::size_t r = 0; r < fits.size(); ++r) {
      const ArrayXd variance =
          as_array(fits[r].variance.row(t)) + (usual_donor_spread * levels.col(t).array()).square();
      Eigen::Map<VectorXd> shares(&fits[r].shares(t, 0), levels.rows());
      const VectorXd blend = share * fit_blend(levels, shares - levels.col(t), variance);
      shares -= blend;
      for (std::size_t k = 0; k < taken.size(); ++k)
        VectorXd::Map(&taken[k](t, 0), levels.rows()) += influences[k](static_cast<Index>(r)) * blend;
    }
  });
  return taken;
}

void add_leak_noise(std::vector<ReplicateFit>& fits) {
  constexpr double leak_spread = 0.007;  // of how much of the highest type's level shows in another
  const MatrixXd levels = all_levels(fits).transpose();
  const Eigen::ArrayXXd variances = (leak_spread * (levels.rowwise() - levels.colwise().maxCoeff()).array()).square();
  for (ReplicateFit& fit : fits) as_matrix(fit.variance).array() += variances;
}

}  // namespace spotwise

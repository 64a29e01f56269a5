#include "methods/study/unmix_types.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>

#include "base/host_tasks.hpp"
#include "methods/study/design_fit.hpp"
#include "methods/study/type_scales.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The part of a replicate's departure from the study that is a blend of the types' levels.
VectorXd fit_blend(const StudyLevels& levels, const ReplicateFit& fit, Index type) {
  constexpr int steps = 5;
  constexpr double blend_spread = 0.1;  // the prior SD of how much of one type's profile shows in another's
  const VectorXd departure = as_array(fit.shares.row(type)).matrix() - levels.shares.col(type);
  VectorXd blend = VectorXd::Zero(departure.size());
  for (int step = 0; step < steps; ++step) {
    const MatrixXd weighted =
        levels.robust_weights(fit, type, levels.shares.col(type) + blend).matrix().asDiagonal() * levels.shares;
    MatrixXd information = weighted.transpose() * levels.shares;
    information.diagonal().array() += 1 / (blend_spread * blend_spread);
    blend = levels.shares * information.llt().solve(weighted.transpose() * departure);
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

}  // namespace

std::vector<DoubleTable> unmix_types(const Design& design, std::vector<ReplicateFit>& fits) {
  const StudyLevels study(fits);
  const MatrixXd& levels = study.shares;
  const DesignFit model(design);
  std::vector<VectorXd> influences;
  influences.reserve(design.contrasts.size());
  for (const Contrast& contrast : design.contrasts) influences.push_back(model.influence(contrast));
  // Regions differ in composition in every replicate alike, which blends them as depth does.
  const double share = design.within_slices ? 1 : share_due_to_depth(influences, fits);
  std::vector taken(influences.size(), DoubleTable(levels.cols(), levels.rows()));
  run_host_tasks(levels.cols(), [&](Index t) {
    for (std::size_t r = 0; r < fits.size(); ++r) {
      Eigen::Map<VectorXd> shares(&fits[r].shares(t, 0), levels.rows());
      const VectorXd blend = share * fit_blend(study, fits[r], t);
      shares -= blend;
      for (std::size_t k = 0; k < taken.size(); ++k)
        VectorXd::Map(&taken[k](t, 0), levels.rows()) += influences[k](static_cast<Index>(r)) * blend;
    }
  });
  return taken;
}

void add_leak_noise(std::vector<ReplicateFit>& fits) {
  constexpr double leak_spread = 0.007;  // of how much of the highest type's level shows in another
  const MatrixXd levels = StudyLevels(fits).shares.transpose();
  const Eigen::ArrayXXd variances = (leak_spread * (levels.rowwise() - levels.colwise().maxCoeff()).array()).square();
  for (ReplicateFit& fit : fits) as_matrix(fit.variance).array() += variances;
}

}  // namespace spotwise

#include "methods/unknown/dilution.hpp"

#include "base/linalg/eigen_products.hpp"

namespace spotwise {

using Eigen::ArrayXf;
using Eigen::ArrayXXf;
using Eigen::MatrixXf;

ArrayXf measure_dilution(const ProgrammeFitter& clusters) {
  constexpr Index steps = 40;
  constexpr Index steps_without_platform = 6;
  constexpr double blank_quantile = 0.1;
  constexpr Real surplus_weight = 1.F / 3;
  constexpr Real half_seen_counts = 10;
  constexpr Real platform_kept = 0.9F;  // or the platform's factors would hide the dilution

  const ArrayXXf& sums = clusters.sums();
  const Index types = clusters.shares().cols();
  MatrixXf shares(sums.rows(), types + 1);
  const ArrayXf blank = row_quantiles(clusters.shares(), blank_quantile);
  shares << clusters.shares().matrix(), blank.matrix() * (clusters.shares().colwise().sum().mean() / blank.sum());
  ArrayXXf amounts = (sums.colwise().sum() / shares.sum()).replicate(types + 1, 1);
  ArrayXf platform = ArrayXf::Zero(sums.rows());
  ArrayXXf seen;
  for (Index step = 0; step < steps; ++step) {
    const MatrixXf basis = platform.exp().matrix().asDiagonal() * shares;
    const ArrayXXf means = product(basis, amounts);
    const ArrayXXf residuals = ((sums + 1) / (means + 1)).log();
    seen = (means + sums) / (means + sums + half_seen_counts);
    // Nearly least absolute deviations.
    ArrayXXf weights = (seen * (residuals.square() + 0.25F).rsqrt() / (means + 1)).colwise() * clusters.gene_weights();
    weights = (residuals > 0).select(surplus_weight * weights, weights);
    const MatrixXf by_type = basis.transpose();
    const ArrayXXf pull = product(by_type, (weights * residuals).eval());
    const ArrayXXf inertia = product(by_type, weights);
    amounts = (amounts * (2 * pull / (inertia + 1e-30F)).max(-1.F).min(1.F).exp()).max(1e-9F);
    if (step >= steps_without_platform)
      platform =
          platform_kept * (seen * (residuals.colwise() + platform)).rowwise().sum() / (seen.rowwise().sum() + 0.1F);
  }
  const ArrayXXf blank_parts =
      (shares.rightCols(1) * amounts.bottomRows(1).matrix()).array() / (shares * amounts.matrix()).array();
  const ArrayXXf say = seen.colwise() * clusters.gene_weights();
  return (say * blank_parts).colwise().sum() / say.colwise().sum();
}

}  // namespace spotwise

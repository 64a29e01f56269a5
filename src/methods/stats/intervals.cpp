#include "methods/stats/intervals.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/math.hpp"

namespace spotwise {
namespace {

constexpr Index depth_octaves = 18;  // beyond 2^17 counts, the variance hardly falls
constexpr double base_spread = 2.45;
constexpr double variance_power = 0.185;
constexpr double rarest_share = 0.003;
constexpr Real misfit_weight = 0.33F;
constexpr Real most_misfit = 1;
constexpr double disagreement_weight = 0.45;
constexpr Real lower_over_upper = 0.68F;
constexpr Real beyond_one = 1.02F;  // so that an estimate of 1 may still be too high
// The typical spot is a mixture of the tissue's composition and equal shares.
constexpr double bulk_weight = 0.8;
constexpr double even_weight = 0.2;
constexpr Index task_spots = 1 << 12;

/// Octaves of depth × groups: the spread of a typical spot's estimate. `members` is groups × types, of zeros and ones.
Table tabulate_spreads(const Calibration& calibration, const Eigen::MatrixXd& members) {
  const Table basis = calibration.basis();
  const Index types = basis.rows;
  Eigen::MatrixXd shares = to_matrix(basis);
  Eigen::ArrayXd bulk = as_array(calibration.bulk).cast<double>() * shares.rowwise().sum().array();
  bulk /= bulk.sum();
  shares.array().colwise() /= shares.rowwise().sum().array().eval();
  const Eigen::ArrayXd typical = shares.transpose() * (bulk_weight * bulk + even_weight * bulk.mean()).matrix();
  const Eigen::ArrayXd excess = as_array(calibration.excess).cast<double>();

  Table spreads(depth_octaves, members.rows());
  run_host_tasks(depth_octaves, [&](Index octave) {
    const double depth = std::exp2(octave);
    const Eigen::VectorXd weights = (depth / (typical * (1 + depth * typical * excess) + 1e-30)).sqrt();
    // Fisher's information, beside that of a prior under which each fraction has a variance of 1 / types.
    Eigen::MatrixXd information = static_cast<double>(types) * Eigen::MatrixXd::Identity(types, types);
    information.selfadjointView<Eigen::Lower>().rankUpdate(shares * weights.asDiagonal());
    const Eigen::MatrixXd covariance = information.llt().solve(Eigen::MatrixXd::Identity(types, types));
    const Eigen::VectorXd variances = (members * covariance).cwiseProduct(members).rowwise().sum();
    const Eigen::VectorXd sizes = members * bulk.matrix();
    for (Index k = 0; k < spreads.columns; ++k)
      spreads(octave, k) =
          static_cast<Real>(base_spread * std::pow(variances(k) / (sizes(k) + rarest_share), variance_power));
  });
  return spreads;
}

}  // namespace

Intervals fraction_intervals(const Calibration& calibration, const Table& fractions, const SpotEvidence& evidence,
                             std::span<const SmallIndex> groups) {
  Eigen::MatrixXd members = Eigen::MatrixXd::Zero(fractions.columns, calibration.profiles.rows);
  for (Index k = 0; k < members.cols(); ++k) members(groups.empty() ? k : groups[k], k) = 1;
  const Table spreads = tabulate_spreads(calibration, members);
  const auto of_tissue = static_cast<Real>(disagreement_weight * (1 - evidence.agreement));
  Intervals intervals{fractions, fractions};
  run_host_tasks({0, fractions.rows}, task_spots, [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i) {
      if (evidence.depths[i] == 0) continue;
      const Real octaves = simd_log(std::max<Real>(evidence.depths[i], 1)) * std::numbers::log2e_v<Real>;
      const Index below = std::min(static_cast<Index>(octaves), depth_octaves - 2);
      const Real between = std::min<Real>(octaves - static_cast<Real>(below), 1);
      const Real misfit =
          std::isnan(evidence.misfit[i]) ? most_misfit : std::clamp(evidence.misfit[i], -most_misfit, most_misfit);
      const Real of_fit = simd_exp(of_tissue + misfit_weight * misfit);
      for (Index k = 0; k < fractions.columns; ++k) {
        const Real p = fractions(i, k);
        const Real spread = spreads(below, k) + between * (spreads(below + 1, k) - spreads(below, k));
        const Real width = of_fit * spread * std::sqrt(p * std::sqrt(p));
        intervals.lower(i, k) = larger<Real>(p - lower_over_upper * width * std::sqrt(beyond_one - p), 0);
        intervals.upper(i, k) = larger(p, smaller<Real>(p + width * (beyond_one - p), 1));
      }
    }
  });
  return intervals;
}

}  // namespace spotwise

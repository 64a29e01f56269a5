#include "methods/stats/misfit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <algorithm>
#include <cmath>

#include "base/math.hpp"
#include "base/parallel/exact_sums.hpp"

namespace spotwise {
namespace {

constexpr Real least_divergence = 1e-6F;
constexpr int central_log_depth = 6;  ///< What the quadratic is centred on.

}  // namespace

void remove_depth_trend(const Communicator& comm, const std::vector<Real>& depths, std::vector<Real>& divergences) {
  // The spots are counted and summed in narrow bins of depth, in fixed point, so any ranks get the same fit.
  constexpr Index bins = 2048;
  constexpr Real bins_per_e_fold = 64;
  const auto bin_of = [&](Real depth) {
    return std::min(static_cast<Index>(simd_log(1 + depth) * bins_per_e_fold), bins - 1);
  };
  ExactSums sums(bins, 2, 0x1p20);
  for (std::size_t i = 0; i < depths.size(); ++i) {
    if (std::isnan(divergences[i])) continue;
    divergences[i] = simd_log(std::max(divergences[i], least_divergence));
    sums.add(bin_of(depths[i]), 0, 1);
    sums.add(bin_of(depths[i]), 1, divergences[i]);
  }
  sums.add_up(comm);

  const auto powers = [&](Index bin) {
    const double x = static_cast<double>(bin) / bins_per_e_fold - central_log_depth;
    return Eigen::Vector3d(1, x, x * x);
  };
  Eigen::Matrix3d gram = 1e-6 * Eigen::Matrix3d::Identity();  // for a tissue of one depth
  Eigen::Vector3d response = Eigen::Vector3d::Zero();
  for (Index bin = 0; bin < bins; ++bin) {
    gram += sums(bin, 0) * powers(bin) * powers(bin).transpose();
    response += sums(bin, 1) * powers(bin);
  }
  const Eigen::Vector3d trend = gram.ldlt().solve(response);
  for (std::size_t i = 0; i < depths.size(); ++i)
    divergences[i] -= static_cast<Real>(trend.dot(powers(bin_of(depths[i]))));
}

}  // namespace spotwise

#include "methods/study/fold_changes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/host_tasks.hpp"
#include "methods/stats/mixture_weights.hpp"

namespace spotwise {
namespace {

constexpr std::array spreads{0.1, 0.3, 0.8, 2.0};  ///< Of the prior's normals, in log2.
/// Of each of them. Where few genes change, the prior would otherwise hide those that do, and understate the errors.
constexpr double least_weight = 0.02;
constexpr double relative_error = 0.15;  ///< Of any estimate, as inexact fractions dilute a change.
constexpr double widest_fold = 12;
constexpr int grid_points = 40;
constexpr double grid_errors = 5;

using Moments = Eigen::Array<double, spreads.size(), 3>;

double difference_at(double log2_fold, double level) {
  const double before = 2 * level / (1 + std::exp2(log2_fold));
  return std::asinh(2 * level - before) - std::asinh(before);
}

/// Its inverse, up to `most` either way.
double fold_at(double difference, double level, double most) {
  const double excess = std::hypot(std::cosh(difference / 2), level) * std::tanh(difference / 2) / level;
  return std::clamp(2 * std::atanh(std::clamp(excess, -1.0, 1.0)) / std::numbers::ln2, -most, most);
}

/// Of the fold, under each normal. The grid is finest about zero, where the narrowest lies.
Moments integrate(const ScaledChange& change) {
  const auto [difference, error, level] = change;
  const double most = difference_at(widest_fold, level);
  const double size = std::min(std::abs(difference), most);
  const auto place_of = [&](double errors) {
    return std::asinh(fold_at(size + errors * error, level, widest_fold) / spreads[0]);
  };
  const double low = place_of(-grid_errors);
  const double step = (place_of(grid_errors) - low) / grid_points;
  const Eigen::Map<const Eigen::Array<double, spreads.size(), 1>> deviations(spreads.data());
  Moments moments = Moments::Zero();
  moments.col(0) = 1e-300;
  for (int n = 0; n < grid_points; ++n) {
    const double fold = spreads[0] * std::sinh(low + (n + 0.5) * step);
    const double misfit = std::pow((difference_at(fold, level) - size) / error, 2);
    const auto weights =
        ((-(misfit + (fold / deviations).square()) / 2).exp() * std::hypot(spreads[0], fold) / deviations).eval();
    moments.col(0) += weights;
    moments.col(1) += weights * fold;
    moments.col(2) += weights * fold * fold;
  }
  moments.col(1) = moments.col(1).abs() * (difference < 0 ? -1 : 1);
  return moments;
}

}  // namespace

std::vector<FoldChange> shrink_fold_changes(const std::vector<ScaledChange>& changes) {
  const Index count = std::ssize(changes);
  std::array<Eigen::MatrixXd, 3> moments;
  moments.fill(Eigen::MatrixXd(count, spreads.size()));
  run_host_tasks({0, count}, 256, [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i) {
      const Moments own = integrate(changes[i]);
      moments[0].row(i) = own.col(0) / own.col(0).maxCoeff();
      for (const int power : {1, 2}) moments[power].row(i) = own.col(power) / own.col(0);
    }
  });
  const Eigen::MatrixXd chances = mixture_posteriors(
      moments[0], Eigen::VectorXd::Constant(spreads.size(), 1 + least_weight * static_cast<double>(count)));
  std::vector<FoldChange> folds(count);
  for (Index i = 0; i < count; ++i) {
    const double mean = chances.row(i).dot(moments[1].row(i));
    const Index widest = spreads.size() - 1;
    const double square = moments[2](i, widest) - 2 * mean * moments[1](i, widest) + mean * mean;
    folds[i] = {mean, std::sqrt(std::max(0.0, square) + std::pow(relative_error * mean, 2))};
  }
  return folds;
}

}  // namespace spotwise

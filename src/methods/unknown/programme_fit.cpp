#include "methods/unknown/programme_fit.hpp"

#include <algorithm>
#include <cmath>

#include "base/linalg/eigen_products.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXf;
using Eigen::ArrayXXf;
using Eigen::MatrixXf;

constexpr Index steps = 30;
// Degrees of freedom of the t distributions.
constexpr Real noise_degrees = 8;
constexpr Real platform_degrees = 4;
constexpr Real programme_degrees = 3;
/// A surplus of counts may be a state of a known type, so it weighs less than a marker that is absent.
constexpr Real surplus_weight = 0.7F;
/// Clusters share much of their noise, so against the priors they count as this many.
constexpr Real independent_clusters = 20;
constexpr Real least_variance = 0.02F;
constexpr double blank_quantile = 0.25;       ///< Of a gene's log shares in the known types.
constexpr Real least_blank_variance = 0.25F;  ///< Beyond their variance.

template <class Steps>
auto limited(const Steps& log_steps) {
  return log_steps.cwiseMax(-1.F).cwiseMin(1.F);
}

/// The precision of a normal distribution that pulls as a t does at those departures.
template <class Departures, class Variance>
ArrayXf t_precision(const Departures& departures, const Variance& variance, Real degrees) {
  return (degrees + 1) / (degrees * variance + departures.square());
}

}  // namespace

/// All are genes × clusters.
struct ProgrammeFitter::Linearised {
  ArrayXXf means;
  ArrayXXf slopes;  ///< Of log(1 + mean).
  ArrayXXf residuals;
  ArrayXXf variances;
  ArrayXXf precisions;
  ArrayXXf weights;
};

ArrayXf row_quantiles(const ArrayXXf& values, double level) {
  const double place = level * static_cast<double>(values.cols() - 1);
  const auto below = static_cast<Index>(place);
  const Index above = std::min(below + 1, values.cols() - 1);
  ArrayXf quantiles(values.rows());
  std::vector<Real> row(values.cols());
  for (Index g = 0; g < values.rows(); ++g) {
    std::ranges::copy(values.row(g), row.begin());
    std::ranges::sort(row);
    quantiles(g) = std::lerp(row[below], row[above], static_cast<Real>(place - static_cast<double>(below)));
  }
  return quantiles;
}

ProgrammeFitter::ProgrammeFitter(ArrayXXf sums, ArrayXXf shares, ArrayXf gene_weights)
    : sums_(std::move(sums)), shares_(std::move(shares)), gene_weights_(std::move(gene_weights)) {
  const ArrayXXf logs = shares_.log();
  blank_ = row_quantiles(logs, blank_quantile);
  blank_variance_ = (logs.colwise() - logs.rowwise().mean()).square().rowwise().mean() + least_blank_variance;
}

MatrixXf ProgrammeFitter::basis(const ProgrammeFit& fit) const {
  ArrayXXf rows(shares_.rows(), fit.amounts.rows());
  rows.leftCols(shares_.cols()) = shares_;
  if (fit.programme.size() > 0) rows.rightCols(1) = fit.programme.exp();
  return rows.colwise() * fit.platform.exp().eval();
}

ProgrammeFitter::Linearised ProgrammeFitter::linearise(const ProgrammeFit& fit, const MatrixXf& rows) const {
  Linearised at;
  at.means = product(rows, fit.amounts);
  at.slopes = (at.means + 1).inverse();
  at.residuals = ((sums_ + 1) * at.slopes).log();
  at.variances = fit.noise_variance + 2 / (at.means + sums_ + 2);
  at.precisions = (noise_degrees + 1) / (noise_degrees * at.variances + at.residuals.square());
  at.weights = (at.residuals > 0).select(surplus_weight * at.precisions, at.precisions);
  return at;
}

// Each amount moves by the weighted mean of its genes' residuals, over-relaxed as like types are slow to part.
void ProgrammeFitter::step_amounts(ProgrammeFit& fit, ArrayXXf& momentum) const {
  const MatrixXf rows = basis(fit);
  const Linearised at = linearise(fit, rows);
  const ArrayXXf weights = (at.weights * at.slopes).colwise() * gene_weights_;
  ArrayXXf both(weights.rows(), 2 * weights.cols());
  both << weights * at.residuals, weights * at.means * at.slopes;
  const ArrayXXf by_type = product(rows.transpose(), both);
  const auto pull = by_type.leftCols(weights.cols());
  const auto inertia = by_type.rightCols(weights.cols());
  momentum = limited(1.5F * pull / (inertia + 1e-30F) + 0.5F * momentum);
  const ArrayXXf least = 1e-5F * fit.amounts.colwise().sum().replicate(fit.amounts.rows(), 1);
  fit.amounts = (fit.amounts * momentum.exp()).max(least);
}

// A Gauss-Newton step in each gene's platform effect and programme together.
void ProgrammeFitter::step_genes(ProgrammeFit& fit, bool holds_programme, bool settled) const {
  const MatrixXf rows = basis(fit);
  const Linearised at = linearise(fit, rows);
  const ArrayXXf weights = at.weights * (independent_clusters / static_cast<Real>(sums_.cols()));
  const ArrayXXf by_platform = at.means * at.slopes;
  const ArrayXf information = (weights * by_platform.square()).rowwise().sum();
  const ArrayXf precision = t_precision(fit.platform, fit.platform_variance, platform_degrees);
  const ArrayXf pull = (weights * by_platform * at.residuals).rowwise().sum() - precision * fit.platform;
  if (holds_programme) {
    fit.platform += limited(pull / (information + precision));
  } else {
    const ArrayXXf by_programme = (rows.rightCols(1) * fit.amounts.bottomRows(1).matrix()).array() * at.slopes;
    const ArrayXf own_precision = t_precision(fit.programme - blank_, blank_variance_, programme_degrees);
    const ArrayXf own_curvature = (weights * by_programme.square()).rowwise().sum() + own_precision;
    const ArrayXf own_pull =
        (weights * by_programme * at.residuals).rowwise().sum() - own_precision * (fit.programme - blank_);
    const ArrayXf coupling = (weights * by_platform * by_programme).rowwise().sum();
    const ArrayXf step = limited((pull - coupling * own_pull / own_curvature) /
                                 (information + precision - coupling.square() / own_curvature).max(precision));
    fit.platform += step;
    fit.programme += limited((own_pull - coupling * step) / own_curvature);
    if (!settled) {  // the sums cannot tell its level from its amount, so the prior does
      const Real level = (own_precision * (fit.programme - blank_)).sum() / own_precision.sum();
      fit.programme -= level;
      fit.amounts.bottomRows(1) *= std::exp(level);
    }
  }
  if (settled) return;
  const Real level = (precision * fit.platform).sum() / precision.sum();
  fit.platform -= level;
  fit.amounts *= std::exp(level);

  // Fixed-point steps towards the variances of greatest likelihood.
  const ArrayXf seen = information / (information + precision);
  fit.platform_variance =
      std::max(least_variance, fit.platform_variance * (seen * precision * fit.platform.square()).sum() /
                                   (seen.square().sum() + 1e-9F));
  const ArrayXXf say = at.variances.square().inverse();
  fit.noise_variance =
      std::max(least_variance, fit.noise_variance * (say * at.precisions * at.residuals.square()).sum() / say.sum());
}

ProgrammeFit ProgrammeFitter::fit_known_types() const {
  constexpr Index steps_without_platform = 3;
  const Index types = shares_.cols();
  ProgrammeFit fit{(sums_.colwise().sum() / shares_.sum()).replicate(types, 1), ArrayXf::Zero(sums_.rows()), {}};
  ArrayXXf momentum = 0 * fit.amounts;
  for (Index step = 0; step < steps; ++step) {
    step_amounts(fit, momentum);
    if (step >= steps_without_platform) step_genes(fit, true, false);
  }
  return fit;
}

ProgrammeFit ProgrammeFitter::fit_programme(ProgrammeFit fit, Index held_steps) const {
  ArrayXXf momentum = 0 * fit.amounts;
  for (Index step = -held_steps; step < steps; ++step) {
    step_amounts(fit, momentum);
    step_genes(fit, step < 0, false);
  }
  return fit;
}

ProgrammeFit ProgrammeFitter::fit_genes(const ProgrammeFit& other) const {
  ProgrammeFit fit{other.amounts, 0 * blank_, blank_, other.platform_variance, other.noise_variance};
  for (Index step = 0; step < steps / 2; ++step) step_genes(fit, false, true);
  return fit;
}

ArrayXXf ProgrammeFitter::standard_residuals(const ProgrammeFit& fit) const {
  const Linearised at = linearise(fit, basis(fit));
  return at.residuals * at.variances.rsqrt();
}

ArrayXXf ProgrammeFitter::programme_parts(const ProgrammeFit& fit) const {
  const MatrixXf rows = basis(fit);
  return (rows.rightCols(1) * fit.amounts.bottomRows(1).matrix()).array() / (rows * fit.amounts.matrix()).array();
}

}  // namespace spotwise

#include "methods/study/composition_change.hpp"

#include <Eigen/Cholesky>

#include <set>

#include "base/host_tasks.hpp"
#include "methods/stats/testing.hpp"
#include "methods/study/design_fit.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

constexpr Index fitted_genes = 500;     ///< Of each type,
constexpr Index marker_genes = 30;      ///< and those of them that show its response.
constexpr double even_share = 0.02;     ///< Of the profiles, which keeps them positive.
constexpr double absent_weight = 0.01;  ///< Of a replicate without the type.
constexpr double usual_variance = 0.2;
constexpr double outlier_errors = 2;

/// Genes × types.
MatrixXd parts_of(const std::vector<ReplicateFit>& fits) {
  ArrayXd abundance = ArrayXd::Zero(fits[0].shares.rows);
  for (const ReplicateFit& fit : fits) abundance += as_array(fit.type_counts) / as_array(fit.type_counts).sum();
  // Weights by precision would take each type's state from the condition that has most of it.
  Eigen::ArrayXXd parts = Eigen::ArrayXXd::Zero(fits[0].shares.columns, abundance.size());
  for (Index t = 0; t < parts.cols(); ++t) {
    double total = 0;
    for (const ReplicateFit& fit : fits) {
      const double weight = fit.present[t] ? 1 : absent_weight;
      parts.col(t) += weight * as_array(fit.shares.row(t));
      total += weight;
    }
    parts.col(t) = (parts.col(t) / total).max(1e-12);
  }
  parts.colwise() += (even_share * parts.rowwise().mean()).eval();
  parts.rowwise() *= abundance.transpose();
  return parts.colwise() / parts.rowwise().sum().eval();
}

double median_of(const ArrayXd& values) { return median({values.begin(), values.end()}); }

class CompositionModel {
 public:
  CompositionModel(const Design& design, const std::vector<ReplicateFit>& fits);

  [[nodiscard]] CompositionChange fit(const Contrast& contrast) const;

 private:
  const Design& design_;
  MatrixXd parts_;                           ///< Genes × types, with rows that sum to 1.
  MatrixXd logs_;                            ///< Genes × replicates: of the share of all counts.
  ArrayXd variances_;                        ///< Of their residuals.
  std::vector<std::vector<Index>> markers_;  ///< Of each type.
};

CompositionModel::CompositionModel(const Design& design, const std::vector<ReplicateFit>& fits) : design_(design) {
  const MatrixXd parts = parts_of(fits);
  MatrixXd logs(fits.size(), parts.rows());
  for (Index r = 0; const ReplicateFit& fit : fits)
    logs.row(r++) = ((as_array(fit.gene_counts) + 0.5) / (as_array(fit.gene_counts).sum() + 1)).log();
  DesignFit model(design);
  ArrayXd variances(parts.rows());
  for (Index g = 0; g < parts.rows(); ++g) {
    model.fit(std::span(&logs(0, g), fits.size()));
    variances(g) = design.inflation * model.residual_variance();
  }
  variances = variances.max(median_of(variances) / 2 + 1e-6);

  std::set<Index> chosen;
  for (const auto type : parts.colwise()) {
    const ArrayXd scores = (type.array() - type.mean()) / (variances + usual_variance).sqrt();
    const std::vector<Index>& best = markers_.emplace_back(highest_first({scores.begin(), scores.end()}, fitted_genes));
    chosen.insert(best.begin(), best.end());
  }
  const std::vector<Index> genes(chosen.begin(), chosen.end());
  for (std::vector<Index>& markers : markers_) {
    markers.resize(std::min(marker_genes, std::ssize(markers)));
    for (Index& g : markers) g = std::ranges::lower_bound(genes, g) - genes.begin();
  }
  const std::span<const Index> rows = genes;
  parts_ = parts(rows, Eigen::indexing::all);
  logs_ = logs(Eigen::indexing::all, rows).transpose();
  variances_ = variances(rows);
}

CompositionChange CompositionModel::fit(const Contrast& contrast) const {
  constexpr int steps = 20;
  const DesignFit model(design_);
  const ArrayXd changes = logs_ * model.influence(contrast);
  const ArrayXd noise = variances_ * model.variance(contrast);
  const Index types = parts_.cols();
  CompositionChange change{ArrayXd::Zero(types), {}, ArrayXd(types), ArrayXd(types)};
  ArrayXd residuals;
  MatrixXd information;
  for (int step = 0; step < steps; ++step) {  // Gauss and Newton's, under Cauchy's loss and a unit normal prior
    const Eigen::ArrayXXd after = parts_ * (change.folds / 2).exp().matrix().asDiagonal();
    const Eigen::ArrayXXd before = parts_ * (-change.folds / 2).exp().matrix().asDiagonal();
    const ArrayXd after_sums = after.rowwise().sum();
    const ArrayXd before_sums = before.rowwise().sum();
    const MatrixXd slopes = (after.colwise() / after_sums + before.colwise() / before_sums) / 2;
    residuals = changes - (after_sums / before_sums).log();
    const MatrixXd weighted = (noise + (residuals / outlier_errors).square()).inverse().matrix().asDiagonal() * slopes;
    information = weighted.transpose() * slopes + MatrixXd::Identity(types, types);
    change.folds += information.llt().solve(weighted.transpose() * residuals.matrix() - change.folds.matrix()).array();
  }
  change.errors = information.llt().solve(MatrixXd::Identity(types, types)).diagonal().array().sqrt();
  for (Index t = 0; const std::span<const Index> markers : markers_) {
    const double spread = median_of(residuals(markers).abs()) / median_deviate;
    change.scores(t) = median_of(residuals(markers).abs() / noise(markers).sqrt()) / median_deviate;
    change.response(t++) = std::sqrt(std::max(0.0, spread * spread - median_of(noise(markers))));
  }
  return change;
}

}  // namespace

std::vector<CompositionChange> fit_compositions(const Design& design, const std::vector<ReplicateFit>& fits) {
  if (design.contrasts.empty() || design.freedom() == 0) return {};
  const CompositionModel model(design, fits);
  std::vector<CompositionChange> changes(design.contrasts.size());
  run_host_tasks(std::ssize(changes), [&](Index k) { changes[k] = model.fit(design.contrasts[k]); });
  return changes;
}

}  // namespace spotwise

#include "methods/study/replicate_models.hpp"

#include <Eigen/Cholesky>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double spots_per_prior_weight = 10;
constexpr double prior_spread = 0.3;        ///< How far a replicate's x may move from its condition's,
constexpr double prior_spread_floor = 0.2;  ///< to which this much of the gene's mean over the types is added.
constexpr double widest_prior_fold = 10;
constexpr Index chain_genes = 256;
constexpr double held_shape = 1000;  ///< Of the gamma on λ in the chains.

/// Each type in turn takes the gene whose counts say most of it.
std::vector<Index> choose_genes(const DoubleTable& prior) {
  if (prior.columns <= chain_genes) return indices_of({0, prior.columns});
  const Eigen::ArrayXd means = to_matrix(prior).colwise().mean();
  std::vector<double> best_places(prior.columns, -HUGE_VAL);
  for (Index t = 0; t < prior.rows; ++t) {
    const Eigen::ArrayXd scores = (as_array(prior.row(t)) - means) / (means + 1e-30).sqrt();
    for (double place = 0; const Index g : highest_first({scores.begin(), scores.end()}, chain_genes))
      best_places[g] = std::max(best_places[g], place--);
  }
  std::vector<Index> chosen = highest_first(best_places, chain_genes);
  std::ranges::sort(chosen);
  return chosen;
}

struct GenePosterior {
  VectorXd mean;
  VectorXd deviation;
  double lambda;
};

/// Of a gene's x, at those proportions and at the λ that goes with them.
GenePosterior solve_gene(const MixingModel& model, const MatrixXd& p, Index gene) {
  constexpr int steps = 2;
  const auto column = [&](const DoubleTable& table) -> VectorXd {
    return VectorXd::NullaryExpr(table.rows, [&](Index i) { return table(i, gene); });
  };
  const VectorXd weights = column(model.weights);
  const VectorXd y = column(model.y);
  const VectorXd prior_precision = column(model.prior_precision);
  const MatrixXd weighted = weights.asDiagonal() * p;
  const MatrixXd gram = weighted.transpose() * p;
  double lambda = 1;
  for (int step = 0;; ++step) {
    MatrixXd precision = lambda * gram;
    precision.diagonal() += prior_precision;
    const MatrixXd covariance = precision.llt().solve(MatrixXd::Identity(p.cols(), p.cols()));
    const VectorXd x =
        covariance * (lambda * weighted.transpose() * y + prior_precision.cwiseProduct(column(model.prior_mean)));
    if (step == steps) return {x, covariance.diagonal().cwiseSqrt(), lambda};
    const double squares = weights.dot((y - p * x).cwiseAbs2()) + gram.cwiseProduct(covariance).sum();
    lambda = (model.shape + static_cast<double>(p.rows()) / 2) / (model.rate + squares / 2);
  }
}

}  // namespace

ReplicateModels::ReplicateModels(const Design& design, const StudyFit& study, const std::vector<std::string>& types,
                                 const std::vector<GeneTests>& tests, double prior_weight)
    : study_(study), prior_weight_(prior_weight), chosen_(choose_genes(study.prior)) {
  std::vector<Contrast> contrasts = design.contrasts;
  std::erase_if(contrasts, [&](const Contrast& contrast) { return contrast.from != design.contrasts[0].from; });
  doses_ = DoubleTable(std::ssize(design.replicates), std::ssize(contrasts));
  for (Index k = 0; k < doses_.columns; ++k) {
    for (Index r = 0; const Replicate& replicate : design.replicates)
      doses_(r++, k) = design.slope ? replicate.value : static_cast<double>(replicate.condition == contrasts[k].to);
    as_matrix(doses_).col(k).array() -= as_matrix(doses_).col(k).mean();
    Table& folds = folds_.emplace_back(study.prior.rows, study.prior.columns);
    for (const GeneTests& list : tests) {
      if (list.contrast != contrasts[k].name) continue;
      const Index t = std::ranges::find(types, list.cell_type) - types.begin();
      for (const GeneTests::Row& row : list.rows) folds(t, row.gene) = static_cast<Real>(row.estimate);
    }
  }
  scales_ = DoubleTable(study.prior.rows, study.prior.columns);
  run_host_tasks(scales_.rows, [&](Index t) {
    for (Index g = 0; g < scales_.columns; ++g) {
      for (Index r = 0; r < doses_.rows; ++r) scales_(t, g) += factor(r, t, g) / static_cast<double>(doses_.rows);
    }
  });
}

double ReplicateModels::factor(Index replicate, Index type, Index gene) const {
  double fold = 0;
  for (Index k = 0; k < doses_.columns; ++k) fold += doses_(replicate, k) * folds_[k](type, gene);
  return std::exp2(std::clamp(fold, -widest_prior_fold, widest_prior_fold));
}

// The variance follows the counts.
MixingModel ReplicateModels::make_model(Index replicate, const std::vector<Index>& genes) const {
  const Tiles& tiles = study_.tiles[replicate];
  const ReplicateSize& size = study_.sizes[replicate];
  const Index types = study_.prior.rows;
  MixingModel model;
  model.condition_starts = {0, tiles.shares.rows};
  model.y = model.weights = DoubleTable(tiles.shares.rows, std::ssize(genes));
  model.prior_mean = model.prior_precision = DoubleTable(types, std::ssize(genes));
  model.concentration = tiles.proportions;
  // A mean over more spots deserves more confidence. Without that, deep tiles' chains would also barely mix.
  for (Index k = 0; k < model.y.rows; ++k) {
    const double tens_of_spots =
        tiles.depths[k] / size.counts * static_cast<double>(size.spots) / spots_per_prior_weight;
    for (Index t = 0; t < types; ++t) model.concentration(k, t) *= prior_weight_ * std::max(1.0, tens_of_spots);
  }
  model.shape = model.rate = 2;
  DoubleTable& prior = model.prior_mean;
  for (Index j = 0; j < prior.columns; ++j) {
    const Index g = genes[j];
    double mean = 0;
    for (Index t = 0; t < types; ++t) {
      prior(t, j) = study_.prior(t, g) * factor(replicate, t, g) / scales_(t, g);
      mean += prior(t, j) / static_cast<double>(types);
    }
    for (Index t = 0; t < types; ++t)
      model.prior_precision(t, j) = std::pow(prior_spread * (prior(t, j) + prior_spread_floor * mean), -2);
    for (Index k = 0; k < model.y.rows; ++k) {
      double expected = 0;
      for (Index t = 0; t < types; ++t) expected += tiles.proportions(k, t) * prior(t, j);
      model.y(k, j) = tiles.shares(k, g);
      model.weights(k, j) = tiles.depths[k] / expected;
    }
  }
  return model;
}

MixingModel ReplicateModels::for_chains(Index replicate) const {
  const Tiles& tiles = study_.tiles[replicate];
  if (tiles.shares.rows == 0) return {};
  MixingModel model = make_model(replicate, chosen_);
  // A free λ gives two modes: a tile's stray counts of a marker are either noise or a rare type. So it is held near the
  // noise that the prior proportions leave.
  const MatrixXd p = to_matrix(tiles.proportions);
  run_host_tasks(model.y.columns, [&](Index j) { as_matrix(model.weights).col(j) *= solve_gene(model, p, j).lambda; });
  model.shape = model.rate = held_shape;
  return model;
}

void ReplicateModels::extend(Index replicate, Posterior& posterior) const {
  const Index types = study_.prior.rows;
  const MatrixXd p =
      RowMajorMatrix<double>::Map(posterior.proportions.data(), std::ssize(posterior.proportions) / types, types);
  DoubleTable means(types, study_.prior.columns);
  DoubleTable deviations = means;
  run_host_tasks({0, means.columns}, 64, [&](Range genes) {
    const MixingModel model = make_model(replicate, indices_of(genes));
    for (Index j = 0; j < genes.size(); ++j) {
      const auto [mean, deviation, lambda] = solve_gene(model, p, j);
      as_matrix(means).col(genes.begin + j) = mean;
      as_matrix(deviations).col(genes.begin + j) = deviation;
    }
  });
  for (Index e = 0; e < std::ssize(posterior.mean); ++e) {
    means(e / std::ssize(chosen_), chosen_[e % chosen_.size()]) = posterior.mean[e];
    deviations(e / std::ssize(chosen_), chosen_[e % chosen_.size()]) = posterior.deviation[e];
  }
  posterior.mean = std::move(means.values);
  posterior.deviation = std::move(deviations.values);
}

}  // namespace spotwise

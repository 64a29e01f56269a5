#include "methods/calibrate/mixed_model.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <cmath>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/linalg/eigen_products.hpp"
#include "methods/calibrate/kinship.hpp"
#include "methods/climber.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double tail_degrees = 4;
constexpr double least_noise_variance = 0.15 * 0.15;  ///< No mixture of types fits real cells better.
constexpr double composition_ridge = 0.5;             ///< Towards equal shares, for types that the genes cannot part.
constexpr Index steps_per_covariance = 10;
constexpr Index task_genes = 64;
constexpr double least_platform_variance = 1e-4;  ///< Added at each update, which only multiplies.
constexpr double pseudo_count = 0.5;              ///< Added to the counts for the first linearisation.
constexpr double longest_log_step = 1;            ///< Of a linearisation's rates, at one update.

/// The fit starts at these values.
struct Variances {
  double platform = 0.5;
  double noise = 0.1;
};

/// One gene across the clusters, linearised as in penalised quasi-likelihood (Breslow and Clayton, 1993).
class Gene {
 public:
  /// The shifts' covariance is `shared_shifts`, which must outlive the gene, plus its own `reference_variance`.
  Gene(const VectorXd& counts, VectorXd shares, const MatrixXd& shared_shifts, VectorXd reference_variance)
      : counts_(counts),
        shares_(std::move(shares)),
        shared_shifts_(&shared_shifts),
        reference_variance_(std::move(reference_variance)),
        log_rates_((counts_ + pseudo_count).log()) {
    linearise();
  }

  /// Moves the linearisation to the rates that the last solve() found, and works out the covariance there.
  void update_covariance(const MatrixXd& mixtures, const Variances& variances) {
    if (solved_.size() > 0) {
      log_rates_ += (response_ - counting_variance_ * solved_.array() - log_rates_)
                        .cwiseMax(-longest_log_step)
                        .cwiseMin(longest_log_step);
      linearise();
    }
    const MatrixXd design = type_shares(mixtures);
    const MatrixXd with_shifts =
        product(*shared_shifts_, design.transpose()) + reference_variance_.asDiagonal() * design.transpose();
    MatrixXd covariance = product(design, with_shifts).array() + variances.platform;
    covariance.diagonal().array() += counting_variance_ + variances.noise;
    precision_ = covariance.llt().solve(MatrixXd::Identity(counts_.size(), counts_.size()));
  }

  /// Weighs the residuals against those log means. Returns the gene's weight under its heavy tail.
  double solve(const Eigen::Ref<const VectorXd>& log_means) {
    residuals_ = response_.matrix() - log_means;
    solved_.noalias() = precision_ * residuals_;
    return (tail_degrees + static_cast<double>(counts_.size())) / (tail_degrees + residuals_.dot(solved_));
  }

  /// precision · residuals
  [[nodiscard]] const VectorXd& solved() const { return solved_; }
  [[nodiscard]] const MatrixXd& precision() const { return precision_; }

  /// What each type's predicted shift is the covariance of the shifts times.
  [[nodiscard]] VectorXd pull(const MatrixXd& mixtures) const { return type_shares(mixtures).transpose() * solved_; }

 private:
  void linearise() {
    counting_variance_ = (-log_rates_).exp();
    response_ = log_rates_ + counts_ * counting_variance_ - 1;
  }

  /// Clusters × types: which types the gene's counts come from.
  [[nodiscard]] MatrixXd type_shares(const MatrixXd& mixtures) const {
    return (mixtures * shares_).cwiseInverse().eval().asDiagonal() * mixtures * shares_.asDiagonal();
  }

  ArrayXd counts_;
  VectorXd shares_;
  const MatrixXd* shared_shifts_;
  VectorXd reference_variance_;
  ArrayXd log_rates_;
  ArrayXd counting_variance_;
  ArrayXd response_;
  MatrixXd precision_;
  VectorXd residuals_;
  VectorXd solved_;
};

class Fitter {
 public:
  Fitter(MatrixXd sums, const ReferenceProfiles& reference, const MixedModel::Shifts& shifts, const VectorXd& start)
      : sums_(std::move(sums)),
        shares_(to_matrix(reference.shares)),
        reference_variance_(to_matrix(reference.variance)),
        shared_shifts_(to_matrix(shifts.covariance)),
        depths_(sums_.rowwise().sum()),
        common_(start.array().log() - start.array().log().mean()),
        own_(MatrixXd::Zero(sums_.rows(), shares_.rows())),
        log_depths_(depths_.array().log()) {
    fitted_shares_ = shares_(Eigen::indexing::all, shifts.genes);
    for (const Index g : shifts.genes) genes_.push_back(gene(g));
  }

  /// The mixtures follow estimating equations, with the covariance held fixed. The likelihood would also bend them to
  /// fit that covariance, and so take a type's states for other types.
  void step(Index number, double rate) {
    const MatrixXd now = mixtures();
    const MatrixXd means = product(now, fitted_shares_);
    const MatrixXd log_means = to_log_counts(means);
    MatrixXd by_log_mean(means.rows(), means.cols());
    VectorXd weights(means.cols());
    if (number % steps_per_covariance == 0) {
      run_host_tasks({0, means.cols()}, task_genes, [&](Range some) {
        for (const Index j : indices_of(some)) genes_[j].update_covariance(now, variances_);
      });
    }
    for (Index j = 0; j < means.cols(); ++j) {
      weights(j) = genes_[j].solve(log_means.col(j));
      by_log_mean.col(j) = weights(j) * genes_[j].solved();
    }
    if ((number + 1) % steps_per_covariance == 0) update_variances(weights);

    const VectorXd by_log_depth = by_log_mean.rowwise().sum();
    const MatrixXd by_logit =
        (product(by_log_mean.cwiseQuotient(means), fitted_shares_.transpose()).colwise() - by_log_depth)
            .cwiseProduct(now);
    common_.climb(by_logit.colwise().sum().transpose() - 2 * composition_ridge * common_.values(), rate, number + 1);
    own_.climb(by_logit, rate, number + 1);
    log_depths_.climb(by_log_depth, rate, number + 1);
  }

  /// Predicts the shifts of all genes, fitted or not.
  [[nodiscard]] MixedFit finish() const {
    const MatrixXd now = mixtures();
    const VectorXd composition = now.transpose() * depths_ / depths_.sum();
    MixedFit fit{Table(shares_.rows(), shares_.cols()),
                 {composition.begin(), composition.end()},
                 std::sqrt(variances_.platform)};
    const MatrixXd log_means = to_log_counts(product(now, shares_));
    MatrixXd pulls(shares_.rows(), shares_.cols());
    run_host_tasks({0, shares_.cols()}, task_genes, [&](Range some) {
      for (const Index g : indices_of(some)) {
        Gene one = gene(g);
        one.update_covariance(now, variances_);
        one.solve(log_means.col(g));
        pulls.col(g) = one.pull(now);
      }
    });
    const MatrixXd shifts = product(shared_shifts_, pulls) + reference_variance_.cwiseProduct(pulls);
    as_matrix(fit.profiles) = (shares_.array() * shifts.array().exp()).cast<Real>();
    return fit;
  }

 private:
  [[nodiscard]] Gene gene(Index g) const {
    return {sums_.col(g), shares_.col(g), shared_shifts_, reference_variance_.col(g)};
  }

  /// Clusters × types, summing to 1.
  [[nodiscard]] MatrixXd mixtures() const {
    const MatrixXd logits = own_.values().rowwise() + common_.values().col(0).transpose();
    const Eigen::ArrayXXd odds = (logits.colwise() - logits.rowwise().maxCoeff()).array().exp();
    return odds.colwise() / odds.rowwise().sum();
  }

  [[nodiscard]] MatrixXd to_log_counts(const MatrixXd& means) const {
    return means.array().log().matrix().colwise() + log_depths_.values().col(0);
  }

  /// A fixed-point step towards the variances of greatest likelihood.
  void update_variances(const VectorXd& weights) {
    Variances found{0, 0};
    Variances expected{0, 0};
    for (Index j = 0; j < weights.size(); ++j) {
      found.platform += weights(j) * std::pow(genes_[j].solved().sum(), 2);
      found.noise += weights(j) * genes_[j].solved().squaredNorm();
      expected.platform += genes_[j].precision().sum();
      expected.noise += genes_[j].precision().trace();
    }
    variances_.platform = variances_.platform * found.platform / expected.platform + least_platform_variance;
    variances_.noise = std::max(least_noise_variance, variances_.noise * found.noise / expected.noise);
  }

  MatrixXd sums_;
  MatrixXd shares_;
  MatrixXd reference_variance_;
  MatrixXd shared_shifts_;  ///< Types × types.
  VectorXd depths_;
  MatrixXd fitted_shares_;
  std::vector<Gene> genes_;
  Variances variances_;
  // A cluster's logits are common + own. The first moves all clusters along the ridge that the platform leaves.
  Climber common_;
  Climber own_;
  Climber log_depths_;
};

}  // namespace

MixedFit unfitted(const ReferenceProfiles& reference) {
  return {reference.shares, std::vector(reference.shares.rows, 1 / static_cast<Real>(reference.shares.rows))};
}

MixedModel::MixedModel(const ReferenceProfiles& reference, const MixedModelOptions& options)
    : reference_(reference), steps_(options.steps), shifts_{informative_genes(reference.shares, options.genes), {}} {
  shifts_.covariance = kinship(measure_distances(reference, shifts_.genes).squared);
  as_matrix(shifts_.covariance) *= options.shift_sd * options.shift_sd;
}

MixedFit MixedModel::fit(const DoubleTable& sums, const std::vector<Real>& start) const {
  const Index types = reference_.shares.rows;
  const MatrixXd all = to_matrix(sums);
  std::vector<Index> filled = indices_of({0, sums.rows});
  std::erase_if(filled, [&](Index m) { return all.row(m).sum() <= 0; });
  if (filled.empty()) return unfitted(reference_);

  constexpr double even_part_of_start = 0.2;  // so that any type can come back
  VectorXd first = VectorXd::Constant(types, even_part_of_start / static_cast<double>(types));
  for (Index k = 0; k < std::ssize(start); ++k) first(k) += start[k];
  Fitter fitter(all(filled, Eigen::indexing::all), reference_, shifts_, first);
  constexpr double first_rate = 0.15;
  for (Index step = 0; step < steps_; ++step)
    fitter.step(step, first_rate * (1 - static_cast<double>(step) / static_cast<double>(steps_)));
  return fitter.finish();
}

}  // namespace spotwise

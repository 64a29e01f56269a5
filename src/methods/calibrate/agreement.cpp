#include "methods/calibrate/agreement.hpp"

#include <Eigen/Core>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/eigen_views.hpp"
#include "base/linalg/eigen_products.hpp"
#include "base/parallel/share_tasks.hpp"
#include "methods/calibrate/expression_clusters.hpp"
#include "methods/calibrate/profiles.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXXd;
using Eigen::MatrixXd;

constexpr Index most_genes = 1000;
/// Beyond Poisson, a cluster's counts of a gene vary by about this share of their squared mean.
constexpr double excess_variance = 0.1;
/// The weights of the comparison allow for that excess divided by this.
constexpr int excess_divisor = 3;
constexpr double ambient_share = 0.05;   ///< Of the types' mean profile, added to each type's.
constexpr double even_share = 0.25;      ///< Of the types' mean abundance, added to each type's.
constexpr double over_relaxation = 1.5;  ///< The power of each multiplicative step.
/// Of the observed variation, however much of it counting noise would explain.
constexpr double least_signal_share = 0.2;

/// Types × `genes`: each type's part of a gene's counts in the whole tissue. A little of every type is assumed, and a
/// little ambient RNA.
ArrayXXd type_parts(const Calibration& calibration, const std::vector<Index>& genes) {
  const MatrixXd shares = matrix_of_columns(calibration.prior, genes);
  const Eigen::ArrayXd bulk = as_array(calibration.bulk).cast<double>();
  const ArrayXXd parts = (shares.rowwise() + ambient_share * shares.colwise().mean()).array().colwise() *
                         (bulk + even_share * bulk.mean());
  return parts.rowwise() / (parts.colwise().sum() + 1e-30);
}

/// Clusters × types: the multiples of `basis` that best explain `sums`.
MatrixXd fit_amounts(const MatrixXd& sums, const MatrixXd& basis) {
  constexpr int steps = 40;
  MatrixXd amounts = (sums.rowwise().sum() / basis.sum()).replicate(1, basis.rows());
  const ArrayXXd weights = 1 / (1 + excess_variance * product(amounts, basis).array());
  const ArrayXXd exposure = product(weights, basis.transpose()).array() + 1e-30;
  for (int step = 0; step < steps; ++step) {
    const MatrixXd ratios = weights * sums.array() / (product(amounts, basis).array() + 1e-9);
    amounts.array() *= (product(ratios, basis.transpose()).array() / exposure).pow(over_relaxation);
  }
  return amounts;
}

/// What each cluster would have of each gene if all clusters were alike.
ArrayXXd if_alike(const MatrixXd& sums) { return sums.rowwise().sum() * sums.colwise().sum() / (sums.sum() + 1e-30); }

/// Each cluster's mean of the spots' `values`, less the tissue's; both are weighted by counts.
Eigen::ArrayXd centred_means(const ExpressionClusters& clusters, const SparseRows& spots,
                             std::span<const Real> values) {
  const std::vector<Real> depths = row_totals(spots);
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(clusters.sums.rows);
  Eigen::ArrayXd counts = sums + 1e-30;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sums(clusters.of_spot[i]) += depths[i] * values[i];
    counts(clusters.of_spot[i]) += depths[i];
  }
  return sums / counts - sums.sum() / counts.sum();
}

/// What a regression of each column on that of `trend` leaves.
ArrayXXd without(const ArrayXXd& values, const ArrayXXd& trend) {
  return values - trend.rowwise() * ((trend * values).colwise().sum() / (trend.square().colwise().sum() + 1e-30));
}

/// Σ observed × predicted, Σ predicted², Σ observed² and what counting noise brings to the last, of the clusters'
/// departures from their mean on the root scale. The second column is of what `unknown` leaves of them.
using Comparison = Eigen::Array<double, 4, 2>;

Comparison compare(const Calibration& calibration, const SparseRows& spots, std::span<const Real> unknown,
                   const std::vector<Index>& fitted, const std::vector<Index>& held_out) {
  const ExpressionClusters clusters = cluster_by_expression(spots, fitted);
  const DoubleTable& all_sums = clusters.sums;
  const auto basis = [&](const std::vector<Index>& genes) -> MatrixXd {
    return type_parts(calibration, genes).rowwise() * matrix_of_columns(all_sums, genes).colwise().sum().array();
  };
  const MatrixXd sums = matrix_of_columns(all_sums, held_out);
  const MatrixXd mixed = fit_amounts(matrix_of_columns(all_sums, fitted), basis(fitted)) * basis(held_out);
  const ArrayXXd alike = if_alike(sums);
  const ArrayXXd weights = (1 + alike * excess_variance / excess_divisor).rsqrt();
  const auto departure = [&](const ArrayXXd& counts) -> ArrayXXd {
    return weights * 2 * ((counts + 1).sqrt() - (alike + 1).sqrt());
  };
  const ArrayXXd observed = departure(sums);
  const ArrayXXd predicted = departure(alike * mixed.array() / (if_alike(mixed) + 1e-30));
  const double noise = (weights.square() * alike / (alike + 1)).sum();
  const auto sum_up = [&](const ArrayXXd& seen, const ArrayXXd& told) {
    return Eigen::Array4d((seen * told).sum(), told.square().sum(), seen.square().sum(), noise);
  };
  const ArrayXXd trend = (weights * alike.sqrt()).colwise() * centred_means(clusters, spots, unknown);
  Comparison both;
  both << sum_up(observed, predicted), sum_up(without(observed, trend), without(predicted, trend));
  return both;
}

double level_spread(const Calibration& calibration, const std::vector<Index>& genes, const SparseRows& spots) {
  const std::vector<double> totals = column_totals(spots);
  const std::vector<double> expected = mix_profiles(calibration.bulk, calibration.prior);
  std::vector<double> levels(genes.size());
  std::ranges::transform(genes, levels.begin(), [&](Index g) { return std::log(totals[g] / (expected[g] + 1e-30)); });
  const double centre = median(levels);
  for (double& level : levels) level = std::abs(level - centre);
  constexpr double sd_per_deviation = 1.4826;
  return sd_per_deviation * median(levels);
}

}  // namespace

bool Agreement::is_poor() const {
  // Levels this close rule out another organ, even where the spots vary too little to show it.
  constexpr double matching_spread = 0.45;
  return variation < least_agreement && level_spread > matching_spread;
}

Agreement measure_agreement(const Calibration& calibration, const SparseRows& spots, const Communicator& comm,
                            std::span<const Real> unknown) {
  const std::vector<Index> genes = commonest_genes(spots, most_genes);
  if (genes.size() < 2) return {};
  std::array<std::vector<Index>, 2> halves;
  for (std::size_t j = 0; j < genes.size(); ++j) halves[j % 2].push_back(genes[j]);
  const Parcels<double> sums = share_tasks(comm, 2, [&](Index h) {
    const Comparison found = compare(calibration, spots, unknown, halves[h], halves[1 - h]);
    return std::vector(found.data(), found.data() + found.size());
  });
  const Comparison total = Comparison(sums[0].data()) + Comparison(sums[1].data());
  const auto signal = (total.row(2) - total.row(3)).max(least_signal_share * total.row(2));
  const double variation = (total.row(0) / (total.row(1) * signal + 1e-30).sqrt()).maxCoeff();
  return {std::min(1.0, variation), level_spread(calibration, genes, spots)};
}

}  // namespace spotwise

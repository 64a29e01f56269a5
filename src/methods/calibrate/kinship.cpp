#include "methods/calibrate/kinship.hpp"

#include <Eigen/Eigenvalues>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/linalg/eigen_products.hpp"

namespace spotwise {
namespace {

/// Types × types: the squared distance between their cells' mean roots of shares, over what it would be if the cells
/// had been dealt out between the two at random.
Eigen::ArrayXXd excess_over_chance(const Cells& cells) {
  const SparseRows& counts = cells.counts;
  const std::vector<Real> depths = row_totals(counts);
  Eigen::MatrixXd means = Eigen::MatrixXd::Zero(counts.num_columns, cells.num_types());
  Eigen::ArrayXd sizes = Eigen::ArrayXd::Zero(cells.num_types());
  run_host_tasks(cells.num_types(), [&](Index k) {
    for (Index i = cells.type_offsets[k]; i < cells.type_offsets[k + 1]; ++i) {
      sizes(k) += depths[i] > 0 ? 1 : 0;
      for (Index e = counts.offsets[i]; e < counts.offsets[i + 1]; ++e)
        means(counts.columns[e], k) += std::sqrt(counts.values[e] / depths[i]);
    }
    means.col(k) /= sizes(k) = std::max(sizes(k), 1.0);
  });
  const Eigen::MatrixXd products = product(means.transpose(), means);
  const Eigen::ArrayXd scatter = sizes * (1 - products.diagonal().array());  // as each cell's roots have length 1
  return Eigen::ArrayXXd::NullaryExpr(sizes.size(), sizes.size(), [&](Index k, Index l) {
    const double variance = (scatter(k) + scatter(l)) / std::max(1.0, sizes(k) + sizes(l) - 2);
    return (products(k, k) + products(l, l) - 2 * products(k, l)) / ((1 / sizes(k) + 1 / sizes(l)) * variance + 1e-12);
  });
}

}  // namespace

TypeDistances measure_distances(const ReferenceProfiles& reference, const std::vector<Index>& genes) {
  // Types that are closer than this were split hardly better than by chance, in tissues with known truth.
  constexpr double least_distance = 0.06;
  constexpr double noise_allowance = 0.4;
  constexpr double most_allowed_noise = 0.3;  // or a type of a few cells would be like all others
  const Eigen::ArrayXXd shares = matrix_of_columns(reference.shares, genes).transpose();
  const Eigen::ArrayXXd variance = matrix_of_columns(reference.variance, genes).transpose();
  const Eigen::ArrayXXd logs = shares.log();
  const DoubleTable zeros(shares.cols(), shares.cols());
  TypeDistances found{zeros, zeros, zeros};
  run_host_tasks(zeros.rows, [&](Index k) {
    Eigen::ArrayXd weights;
    for (Index l = 0; l <= k; ++l) {
      weights = (shares.col(k) + shares.col(l)).sqrt() / (1 + variance.col(k) + variance.col(l));
      const double all = weights.sum();
      const double squared = (weights * (logs.col(k) - logs.col(l)).square()).sum() / all;
      // However deeply they are read, cells differ.
      const double noise =
          (weights * (variance.col(k) + variance.col(l))).sum() / all + 1 / reference.cells[k] + 1 / reference.cells[l];
      const double beyond = std::max(0.0, squared - noise);
      const double reach = least_distance + noise_allowance * std::min(noise, most_allowed_noise);
      found.squared(k, l) = found.squared(l, k) = squared;
      found.beyond_noise(k, l) = found.beyond_noise(l, k) = beyond;
      found.likeness(k, l) = found.likeness(l, k) = std::exp(-std::pow(beyond / reach, 2));
    }
  });
  return found;
}

DoubleTable measure_sameness(const ReferenceProfiles& reference, const Cells& cells) {
  constexpr int strictness = 8;
  constexpr double largest_distance = 0.22;  // beyond it, the reference is too noisy to rule out a difference
  constexpr double largest_excess = 1.55;    // random halves of real types seldom come near it
  const auto under = [](const Eigen::ArrayXXd& values, double limit, int power) -> Eigen::ArrayXXd {
    return (-(values / limit).pow(power)).exp();
  };
  TypeDistances found = measure_distances(reference, informative_genes(reference.shares, compared_genes));
  as_matrix(found.likeness) = to_matrix(found.likeness).array().pow(strictness) *
                              under(to_matrix(found.squared), largest_distance, strictness) *
                              under(excess_over_chance(cells), largest_excess, 2 * strictness);
  return found.likeness;
}

ReferenceProfiles pool_same_types(ReferenceProfiles reference, const DoubleTable& sameness) {
  Eigen::ArrayXXd weights =
      to_matrix(sameness).array().rowwise() * as_array(reference.cells).cast<double>().transpose();
  weights.colwise() /= weights.rowwise().sum().eval();
  as_matrix(reference.shares) = product(weights, to_matrix(reference.shares)).cast<Real>();
  return reference;
}

DoubleTable kinship(const DoubleTable& squared_distances) {
  constexpr double reach = 1.2;
  // Each pair weighs the genes in its own way, so the distances are not quite Euclidean.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> parts(
      (-to_matrix(squared_distances).array() / (reach * reach)).exp().matrix());
  DoubleTable correlation = squared_distances;
  as_matrix(correlation) =
      parts.eigenvectors() * parts.eigenvalues().cwiseMax(0).asDiagonal() * parts.eigenvectors().transpose();
  return correlation;
}

}  // namespace spotwise

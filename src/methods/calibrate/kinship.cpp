#include "methods/calibrate/kinship.hpp"

#include <Eigen/Eigenvalues>

#include "base/eigen_views.hpp"

namespace spotwise {

TypeDistances measure_distances(const ReferenceProfiles& reference, const std::vector<Index>& genes) {
  const Eigen::ArrayXXd shares = matrix_of_columns(reference.shares, genes).transpose();
  const Eigen::ArrayXXd variance = matrix_of_columns(reference.variance, genes).transpose();
  const Eigen::ArrayXXd logs = shares.log();
  DoubleTable distances(shares.cols(), shares.cols());
  DoubleTable noise = distances;
  Eigen::ArrayXd weights;
  for (Index k = 0; k < distances.rows; ++k) {
    for (Index l = 0; l < k; ++l) {
      weights = (shares.col(k) + shares.col(l)).sqrt() / (1 + variance.col(k) + variance.col(l));
      distances(k, l) = distances(l, k) = (weights * (logs.col(k) - logs.col(l)).square()).sum() / weights.sum();
      noise(k, l) = noise(l, k) = (weights * (variance.col(k) + variance.col(l))).sum() / weights.sum();
    }
  }
  return {distances, noise};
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

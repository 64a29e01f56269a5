#include "methods/calibrate/cell_sizes.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <cmath>

#include "base/eigen_views.hpp"
#include "base/linalg/eigen_products.hpp"

namespace spotwise {

std::vector<Real> cell_sizes(const Calibration& calibration, const std::vector<Real>& reference_depths,
                             double platform_evidence) {
  const auto power = static_cast<Real>(1 - platform_evidence / 2);
  std::vector<Real> sizes = row_totals(calibration.basis());
  for (std::size_t k = 0; k < sizes.size(); ++k)
    sizes[k] = reference_depths[k] > 0 ? std::pow(reference_depths[k] * sizes[k], power) / sizes[k] : 1;
  return sizes;
}

std::vector<Real> refine_cell_sizes(const Calibration& calibration, const Table& fractions,
                                    const std::vector<Real>& depths, double weight) {
  const Index types = fractions.columns;
  const Eigen::VectorXd counts_per_cell = as_array(calibration.counts_per_cell()).cast<double>();

  Eigen::MatrixXd changes = Eigen::MatrixXd::Zero(types, fractions.rows);
  Eigen::VectorXd response = Eigen::VectorXd::Zero(types);
  double squares = 0;
  Eigen::VectorXd last_shares;
  double last_log_cells = 0;
  for (Index i = 0; i < fractions.rows; ++i) {
    if (depths[i] <= 0) continue;
    const Eigen::VectorXd shares = as_array(fractions.row(i)).cast<double>();
    const double log_cells = std::log(depths[i] / shares.dot(counts_per_cell));
    if (last_shares.size() > 0) {
      changes.col(i) = shares - last_shares;
      response += (log_cells - last_log_cells) * changes.col(i);
      squares += std::pow(log_cells - last_log_cells, 2);
    }
    last_shares = shares;
    last_log_cells = log_cells;
  }
  // A ridge regression. The model is rough, so no sample counts as more than so many spots.
  constexpr double prior_variance = 0.25;
  constexpr double most_spots = 400;
  Eigen::MatrixXd gram = product(changes, changes.transpose());
  gram.diagonal().array() +=
      squares * (1 / static_cast<double>(fractions.rows) + 1 / most_spots) / prior_variance + 1e-6;
  const Eigen::VectorXd log_errors = gram.llt().solve(response);
  std::vector<Real> sizes = calibration.size;
  // A larger trend is more likely the density of the regions where a type lives, as between tumour and fat.
  constexpr double likely_error = 0.8;
  const Eigen::ArrayXd believed = log_errors.array() / (1 + (log_errors.array() / likely_error).square());
  for (Index k = 0; k < types; ++k) sizes[k] *= static_cast<Real>(std::exp(weight * believed(k)));
  return sizes;
}

}  // namespace spotwise

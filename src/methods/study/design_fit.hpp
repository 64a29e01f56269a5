#pragma once
#include "base/eigen_views.hpp"
#include "methods/study/design.hpp"

namespace spotwise {

/// Replicates × the design's terms, and then an indicator of each block.
[[nodiscard]] Eigen::MatrixXd model_matrix(const Design& design);

/// Weighted least squares of one value a replicate. The blocks are absorbed, so many donors cost little.
class DesignFit {
 public:
  /// With equal weights.
  explicit DesignFit(const Design& design);

  /// They must be positive.
  void set_weights(std::span<const double> weights);
  /// Of a contrast's difference, for a residual variance of 1.
  [[nodiscard]] double variance(const Contrast& contrast) const;
  /// What each replicate's value adds to that difference.
  [[nodiscard]] Eigen::VectorXd influence(const Contrast& contrast) const;

  void fit(std::span<const double> values);
  /// The fitted value for a row of terms, in the mean block.
  [[nodiscard]] double at(const std::vector<double>& terms) const;
  /// Times the roots of their weights.
  [[nodiscard]] const Eigen::VectorXd& residuals() const { return residuals_; }
  /// Zero without degrees of freedom.
  [[nodiscard]] double residual_variance() const;

 private:
  /// Takes each block's mean from `values`, multiplies them by the roots of their weights, and returns their whole
  /// mean.
  double centre(Eigen::Ref<Eigen::VectorXd> values);

  const Design& design_;
  Eigen::VectorXd weights_;
  std::vector<double> block_weights_;
  std::vector<double> block_sums_;
  Eigen::MatrixXd terms_;  ///< Centred.
  Eigen::VectorXd mean_terms_;
  Eigen::MatrixXd inverse_;
  Eigen::VectorXd coefficients_;
  Eigen::VectorXd residuals_;
  double mean_ = 0;
};

}  // namespace spotwise

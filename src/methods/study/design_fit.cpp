#include "methods/study/design_fit.hpp"

#include <Eigen/Cholesky>

namespace spotwise {

Eigen::MatrixXd model_matrix(const Design& design) {
  Eigen::MatrixXd model = Eigen::MatrixXd::Zero(design.terms.rows, design.terms.columns + design.blocks);
  model.leftCols(design.terms.columns) = to_matrix(design.terms);
  for (Index r = 0; r < model.rows(); ++r) model(r, design.terms.columns + design.replicates[r].block) = 1;
  return model;
}

DesignFit::DesignFit(const Design& design) : design_(design), mean_terms_(design.terms.columns) {
  set_weights(std::vector<double>(design.replicates.size(), 1));
}

double DesignFit::centre(Eigen::Ref<Eigen::VectorXd> values) {
  const double mean = weights_.dot(values) / weights_.sum();
  block_sums_.assign(design_.blocks, 0);
  for (Index r = 0; r < values.size(); ++r) block_sums_[design_.replicates[r].block] += weights_(r) * values(r);
  for (Index r = 0; r < values.size(); ++r) {
    const Index block = design_.replicates[r].block;
    values(r) = std::sqrt(weights_(r)) * (values(r) - block_sums_[block] / block_weights_[block]);
  }
  return mean;
}

void DesignFit::set_weights(std::span<const double> weights) {
  weights_ = as_array(weights);
  block_weights_.assign(design_.blocks, 0);
  for (std::size_t r = 0; r < weights.size(); ++r) block_weights_[design_.replicates[r].block] += weights[r];
  terms_ = to_matrix(design_.terms);
  for (Index j = 0; j < terms_.cols(); ++j) mean_terms_(j) = centre(terms_.col(j));
  inverse_ = (terms_.transpose() * terms_).llt().solve(Eigen::MatrixXd::Identity(terms_.cols(), terms_.cols()));
}

double DesignFit::variance(const Contrast& contrast) const {
  const Eigen::VectorXd step = as_array(contrast.after) - as_array(contrast.before);
  return step.dot(inverse_ * step);
}

Eigen::VectorXd DesignFit::influence(const Contrast& contrast) const {
  const Eigen::VectorXd step = as_array(contrast.after) - as_array(contrast.before);
  return (terms_ * (inverse_ * step)).cwiseProduct(weights_.cwiseSqrt());
}

void DesignFit::fit(std::span<const double> values) {
  residuals_ = as_array(values);
  mean_ = centre(residuals_);
  coefficients_ = inverse_ * (terms_.transpose() * residuals_);
  residuals_ -= terms_ * coefficients_;
}

double DesignFit::at(const std::vector<double>& terms) const {
  return mean_ + coefficients_.dot(as_array(terms).matrix() - mean_terms_);
}

double DesignFit::residual_variance() const {
  return design_.freedom() > 0 ? residuals_.squaredNorm() / static_cast<double>(design_.freedom()) : 0;
}

}  // namespace spotwise

#pragma once
#include <Eigen/Core>

#include <cmath>

#include "spotwise/types.hpp"

namespace spotwise {

/// Parameters that Adam moves uphill, on the host. Its memories are short, as the gradient of a vanishing type vanishes
/// too.
class Climber {
 public:
  explicit Climber(const Eigen::MatrixXd& start) : values_(start), mean_(0 * start), mean_square_(0 * start) {}

  [[nodiscard]] const Eigen::MatrixXd& values() const { return values_; }

  void climb(const Eigen::MatrixXd& gradient, double rate, Index step) {
    mean_ = mean_decay * mean_ + mean_gain * gradient.array();
    mean_square_ = square_decay * mean_square_ + square_gain * gradient.array().square();
    values_.array() += rate / (1 - std::pow(mean_decay, step)) * mean_ /
                       ((mean_square_ / (1 - std::pow(square_decay, step))).sqrt() + 1e-8);
  }

 private:
  // Each of Adam's running means keeps `decay` of itself and takes `gain` of the new value.
  static constexpr double mean_decay = 0.8;
  static constexpr double mean_gain = 0.2;
  static constexpr double square_decay = 0.95;
  static constexpr double square_gain = 0.05;

  Eigen::MatrixXd values_;
  Eigen::ArrayXXd mean_;
  Eigen::ArrayXXd mean_square_;
};

}  // namespace spotwise

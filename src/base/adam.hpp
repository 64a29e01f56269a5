#pragma once
#include <cmath>

#include "base/index.hpp"
#include "base/portable.hpp"

namespace spotwise {

/// One step of Adam (Kingma and Ba, 2015), with its usual constants. Steps count from 1.
class AdamStep {
 public:
  AdamStep(double rate, Index step)
      : rate_(static_cast<Real>(rate / (1 - std::pow(0.9, step)))),
        spread_scale_(static_cast<Real>(1 / (1 - std::pow(0.999, step)))) {}

  /// Updates one parameter and its two running moments.
  SPOTWISE_PORTABLE void operator()(Real gradient, Real& mean, Real& mean_square, Real& value) const {
    mean = 0.9F * mean + 0.1F * gradient;
    mean_square = 0.999F * mean_square + 0.001F * gradient * gradient;
    value -= rate_ * mean / (sqrtf(mean_square * spread_scale_) + 1e-8F);
  }

 private:
  Real rate_;
  Real spread_scale_;
};

}  // namespace spotwise

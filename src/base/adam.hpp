#pragma once
#include <cmath>

#include "base/index.hpp"
#include "base/portable.hpp"

namespace spotwise {

/// One step of Adam (Kingma and Ba, 2015), with its usual constants. Steps count from 1.
class AdamStep {
 public:
  AdamStep() = default;
  SPOTWISE_PORTABLE AdamStep(double rate, Index step)
      : rate_(static_cast<Real>(rate / (1 - pow(0.9, static_cast<double>(step))))),
        spread_scale_(static_cast<Real>(1 / (1 - pow(0.999, static_cast<double>(step))))) {}

  /// Updates one parameter and its two running moments.
  SPOTWISE_PORTABLE void operator()(Real gradient, Real& mean, Real& mean_square, Real& value) const {
    mean = 0.9F * mean + 0.1F * gradient;
    mean_square = 0.999F * mean_square + 0.001F * gradient * gradient;
    value -= rate_ * mean / (sqrtf(mean_square * spread_scale_) + 1e-8F);
  }

 private:
  Real rate_ = 0;
  Real spread_scale_ = 0;
};

}  // namespace spotwise

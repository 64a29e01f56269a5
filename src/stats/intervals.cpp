#include "spotwise/stats/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "spotwise/core/host_tasks.hpp"

namespace spotwise {

Intervals fraction_intervals(const Table& fractions, double twin_rmse) {
  constexpr double typical_error = 0.17;  // the length of a pseudo-spot's error vector
  constexpr Real maybe_absent = 0.1F;
  const double width = std::pow(twin_rmse * std::sqrt(fractions.columns) / typical_error, 0.75);
  const auto shrink = static_cast<Real>(std::exp(-0.3 * width));
  // The upper end lies this much higher on the arcsine scale, where a share's spread is about even.
  const double angle = std::min(0.335 * width, std::numbers::pi / 2);
  const auto sine = static_cast<Real>(std::sin(angle));
  const auto cosine = static_cast<Real>(std::cos(angle));

  Intervals intervals{fractions, fractions};
  run_host_tasks({0, std::ssize(fractions.values)}, 1 << 16, [&](Range part) {
    for (Index e = part.begin; e < part.end; ++e) {
      const Real p = fractions.values[e];
      const Real root = std::sqrt(p) * cosine + std::sqrt(std::abs(1 - p)) * sine;
      intervals.lower.values[e] = p <= maybe_absent ? 0 : (p - maybe_absent) * shrink;
      intervals.upper.values[e] = p >= cosine * cosine ? 1 : root * root;
    }
  });
  return intervals;
}

}  // namespace spotwise

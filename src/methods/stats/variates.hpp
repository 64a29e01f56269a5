#pragma once
#include "base/random.hpp"

// Draws for the samplers, on the host or in kernels.
namespace spotwise {

/// In (0, 1], from the upper 31 bits.
SPOTWISE_PORTABLE Real positive_uniform_from(std::uint64_t bits) {
  return (static_cast<Real>(static_cast<std::int32_t>(bits >> 33)) + 0.5F) * 0x1p-31F;
}

/// A standard normal by Box and Muller's method, without branches. Single precision is ample for noise.
SPOTWISE_PORTABLE Real normal_from(std::uint64_t bits) {
  const Real radius = sqrtf(larger(0.F, -2 * simd_log(positive_uniform_from(bits))));
  const Real angle = static_cast<Real>(static_cast<std::int32_t>(bits)) * (1.57079633F * 0x1p-31F);  // within ±π/2
  const Real a2 = angle * angle;
  return radius * angle *
         (1 + a2 * (-1.F / 6 + a2 * (1.F / 120 + a2 * (-1.F / 5040 + a2 * (1.F / 362880 - a2 * (1.F / 39916800))))));
}

/// In (0, 1).
SPOTWISE_PORTABLE double open_uniform(Random& random) {
  return (static_cast<double>(random.bits() >> 12) + 0.5) * 0x1p-52;
}

/// One try at a gamma variate of a shape of at least 1 (Marsaglia and Tsang, 2000); negative if it is rejected.
SPOTWISE_PORTABLE Real try_gamma(Real shape, std::uint64_t normal_bits, std::uint64_t uniform_bits) {
  const Real d = shape - 1.F / 3;
  const Real z = normal_from(normal_bits);
  const Real root = larger(1e-10F, 1 + z / sqrtf(9 * d));
  const Real step = root - 1;
  // 1 - root³ + log root³, arranged so that rounding does not grow with the shape.
  const Real gain = 3 * (simd_log(root) - step) - step * step * (3 + step);
  return simd_log(positive_uniform_from(uniform_bits)) < z * z / 2 + d * gain ? d * root * root * root : -1;
}

/// The log of a gamma variate of any shape and of scale 1. A small shape's variates would underflow.
SPOTWISE_PORTABLE double log_gamma_variate(double shape, Random& random) {
  const double shrink = shape < 1 ? log(open_uniform(random)) / shape : 0;
  for (;;) {
    const std::uint64_t first = random.bits();
    const Real value = try_gamma(static_cast<Real>(shape < 1 ? shape + 1 : shape), first, random.bits());
    if (value > 0) return log(double{value}) + shrink;
  }
}

}  // namespace spotwise

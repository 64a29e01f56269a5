#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/index.hpp"
#include "base/portable.hpp"

// Branch-free scalar functions that compilers turn into SIMD, which they cannot do with the C library's.
namespace spotwise {

template <class T>
SPOTWISE_PORTABLE T larger(T a, T b) {
  return a > b ? a : b;
}

template <class T>
SPOTWISE_PORTABLE T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class To, class From>
SPOTWISE_PORTABLE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// log(x) for a positive, normal x, with a relative error under 1e-6.
SPOTWISE_PORTABLE Real simd_log(Real x) {
  constexpr std::int32_t root_half_bits = 0x3f3504f3;
  const auto bits = same_bits<std::int32_t>(x);
  const std::int32_t exponent = (bits - root_half_bits) >> 23;
  const auto mantissa = same_bits<Real>(bits - exponent * (1 << 23));  // in [0.71, 1.41)
  const Real s = (mantissa - 1) / (mantissa + 1);                      // log m = 2 atanh s
  const Real s2 = s * s;
  return static_cast<Real>(exponent) * 0.69314718F + s * (2 + s2 * (2.F / 3 + s2 * (2.F / 5 + s2 * (2.F / 7))));
}

/// exp(x), with x held to [-80, 80] and a relative error under 1e-5.
SPOTWISE_PORTABLE Real simd_exp(Real x) {
  x = smaller(larger(x, -80.F), 80.F);
  const auto biased_exponent = static_cast<std::int32_t>(x * 1.44269504F + 127.5F);
  const Real r = x - static_cast<Real>(biased_exponent - 127) * 0.69314718F;
  const Real series = 1 + r * (1 + r * (0.5F + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
  return series * same_bits<Real>(biased_exponent << 23);
}

}  // namespace spotwise

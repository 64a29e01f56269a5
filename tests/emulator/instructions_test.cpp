// The same expressions give the same on the host as through nvcc and the translator.
#include <bit>

#include "base/parallel/for_each.hpp"
#include "base/random.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using Bits = std::uint64_t;
constexpr Index cases = 200;
constexpr Index most_results = 32;

template <class T, class Function>
std::vector<T> on_device(Function function) {
  const auto results = zero_array<T>("spotwise::test::results", cases * most_results);
  for_each(
      "spotwise::test::evaluate", cases, KOKKOS_LAMBDA(Index i) { function(i, results.data() + i * most_results); });
  return to_host(results);
}

template <class T, class Function>
std::vector<T> on_host(Function function) {
  std::vector<T> results(cases * most_results);
  for (Index i = 0; i < cases; ++i) function(i, results.data() + i * most_results);
  return results;
}

struct OnIntegers {
  KOKKOS_INLINE_FUNCTION void operator()(Index i, Bits* out) const {
    const Bits a = Random::mix(2 * i) >> i % 40;
    const Bits b = Random::mix(2 * i + 1);
    const auto low = static_cast<std::uint32_t>(a);
    const auto high = static_cast<std::int32_t>(b);
    const auto wide = (static_cast<__uint128_t>(a) << 64 | b) + (static_cast<__uint128_t>(b) << 64 | ~a) - a * i;
    const int by = static_cast<int>(i % 31) + 1;
    *out++ = b / (a | 1);
    *out++ = static_cast<Index>(b) % (i + 1) + static_cast<Index>(b) / 7 + high / 7;
    *out++ = static_cast<Index>(high) * static_cast<std::int16_t>(a);
    *out++ = static_cast<Bits>(static_cast<__uint128_t>(a) * b >> 64);
    *out++ = static_cast<Bits>(wide >> 64);
    *out++ = high >> by;
    *out++ = low << by | low >> (32 - by);
    *out++ = static_cast<std::int32_t>(low << 9) >> 20;
    *out++ = (b & ~Bits{0xff0}) | (a << 4 & 0xff0);
    *out++ = smaller(a, b) ^ larger<Index>(a, b) ^ abs(high);
#ifdef __CUDA_ARCH__
    *out++ = __popcll(a) + 100 * __clzll(a) + 10000 * __clz(low);
    *out++ = __ffs(low);
    *out++ = __byte_perm(low, high, 0x0527);
#else
    *out++ = std::popcount(a) + 100 * std::countl_zero(a) + 10000 * std::countl_zero(low);
    *out++ = __builtin_ffs(static_cast<int>(low));
    *out++ = (b >> 24 & 0xff) | (a >> 8 & 0xff00) | (b << 8 & 0xff0000) | (a << 24 & 0xff000000);
#endif
  }
};

struct OnReals {
  KOKKOS_INLINE_FUNCTION void operator()(Index i, double* out) const {
    const double x = (static_cast<double>(i) - 99.5) / 23;
    const auto f = static_cast<float>(x);
    for (const double value : {exp(x), log(fabs(x)), sqrt(fabs(x)), pow(fabs(x), x), lgamma(fabs(x)), erfc(x), tanh(x),
                               floor(x), copysign(2.0, x), static_cast<double>(static_cast<Index>(9 * x))})
      *out++ = value;
    for (const float value : {expf(f), log1pf(fabsf(f)), log2f(fabsf(f)), sinf(f), cosf(f), tanhf(f), roundf(f),
                              ceilf(f), 1 / sqrtf(fabsf(f)), fminf(f, logf(f)), logf(f) < 1 ? 1.F : 0.F})
      *out++ = value;
  }
};

TEST(Instructions, OnIntegers) { EXPECT_EQ(on_device<Bits>(OnIntegers()), on_host<Bits>(OnIntegers())); }

TEST(Instructions, OnReals) {
  const std::vector<double> found = on_device<double>(OnReals());
  const std::vector<double> expected = on_host<double>(OnReals());
  for (Index e = 0; e < cases * most_results; ++e) {
    const double tolerance = e % most_results < 10 ? 1e-13 : 1e-6;
    EXPECT_NEAR(found[e], expected[e], tolerance * (1 + std::abs(expected[e]))) << "result " << e % most_results;
  }
}

struct AcrossLanes {
  Array<int> results;

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& /*lanes*/, Index /*item*/) const {
#ifdef __CUDA_ARCH__
    const int lane = threadIdx.x;
    int* out = results.data() + 8 * lane;
    out[0] = __shfl_sync(~0U, lane, 5, 8);
    out[1] = __shfl_up_sync(~0U, lane, 3);
    out[2] = __shfl_down_sync(~0U, lane, 3, 16);
    out[3] = __shfl_xor_sync(~0U, lane, 6);
    out[4] = __ballot_sync(~0U, lane % 4 == 1);
    out[5] = __any_sync(~0U, lane == 7) + 2 * __all_sync(~0U, lane != 7);
    atomicAdd(&results(6), lane);
    atomicMax(&results(7), lane);
#endif
  }
};

TEST(Instructions, AcrossLanes) {
  const AcrossLanes kernel{zero_array<int>("spotwise::test::results", 8 * 32)};
  launch("spotwise::test::across_lanes", 1, 0, kernel);
  std::vector<int> expected;
  for (int lane = 0; lane < 32; ++lane) {
    expected.insert(expected.end(), {lane / 8 * 8 + 5, lane < 3 ? lane : lane - 3, lane % 16 < 13 ? lane + 3 : lane,
                                     lane ^ 6, 0x22222222, 1, lane == 0 ? 496 : 0, lane == 0 ? 31 : 0});
  }
  EXPECT_EQ(to_host(kernel.results), expected);
}

}  // namespace
}  // namespace spotwise::test

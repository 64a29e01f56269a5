#include <algorithm>

#include "base/random.hpp"
#include "base/scores.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

TEST(Math, LogAndExpKeepTheirStatedErrors) {
  for (const Real x : random_table(1, 20000, 1, -79, 79).values) {
    EXPECT_NEAR(simd_exp(x) / std::exp(double{x}), 1, 1e-5);
    const Real y = std::exp(x / 4);
    EXPECT_NEAR(simd_log(y), std::log(double{y}), 1e-6 * std::abs(x / 4) + 1e-9);
  }
  EXPECT_EQ(simd_log(1), 0);
  EXPECT_GT(simd_exp(-1e30F), 0);
}

TEST(Math, JsdIsZeroForEqualAndOneForDisjointCompositions) {
  EXPECT_EQ(jsd_term(0.3, 0.3) + jsd_term(0, 0), 0);
  EXPECT_EQ(jsd_term(1, 0) + jsd_term(0, 1), 1);
}

TEST(Math, MedianAveragesTheMiddlePair) {
  EXPECT_EQ(median({5, 1, 3}), 3);
  EXPECT_EQ(median({8, 1, 2, 4}), 3);
  EXPECT_TRUE(std::isnan(median({})));
}

void expect_moments(const std::function<double()>& draw, double mean, double variance) {
  constexpr int draws = 200000;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < draws; ++i) {
    const double deviation = draw() - mean;
    sum += deviation;
    squares += deviation * deviation;
  }
  EXPECT_NEAR(sum / draws, 0, 5 * std::sqrt(variance / draws));
  EXPECT_NEAR(squares / draws / variance, 1, 0.05);
}

TEST(Random, DrawsHaveTheirMeanAndVariance) {
  Random random(1, Purpose::pseudo_counts);
  for (const Real mean : {0.05F, 0.9F, 7.F, 31.F, 33.F, 5000.F}) {
    expect_moments([&] { return Random::poisson_from(random.bits(), mean); }, mean, mean);
  }
  expect_moments([&] { return random.bell(); }, 0, 1);
  const std::vector<Real> weights{1, 0, 3};
  expect_moments([&] { return random.weighted(weights.data(), 3); }, 1.5, 0.75);
  Index key = 0;
  expect_moments([&] { return Random(1, Purpose::split, key++).uniform(); }, 0.5, 1.0 / 12);
  EXPECT_EQ(Random::poisson_from(random.bits(), 0), 0);
}

TEST(Random, PeekSeesTheDrawsToCome) {
  Random random(7, Purpose::batches, 3);
  const std::uint64_t third = random.peek(2);
  for (int draw = 0; draw < 2; ++draw) random.bits();
  EXPECT_EQ(random.bits(), third);
}

TEST(Shuffle, IsAPermutationOfAnyLength) {
  for (const Index n : {1, 2, 5, 16, 17, 1000, 4097}) {
    std::vector<Index> places = indices_of({0, n});
    std::ranges::transform(places, places.begin(), Shuffle(n, Random(n, Purpose::batches)));
    EXPECT_TRUE(n < 16 || !std::ranges::is_sorted(places));
    std::ranges::sort(places);
    EXPECT_EQ(places, indices_of({0, n}));
  }
}

}  // namespace
}  // namespace spotwise::test

#include <numeric>

#include "methods/stats/convergence.hpp"
#include "methods/stats/testing.hpp"
#include "methods/stats/variates.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using testing::Pointwise;

TEST(Variates, NormalsFollowTheNormalDistribution) {
  Random random(1, Purpose::chains);
  std::vector<double> draws(400'000);
  for (double& draw : draws) draw = normal_from(random.bits());
  for (const double cut : {-3.5, -2.0, -0.5, 0.0, 1.0, 3.0}) {
    const double expected = std::erfc(-cut / std::sqrt(2.0)) / 2;
    const auto below =
        static_cast<double>(std::count_if(draws.begin(), draws.end(), [&](double z) { return z < cut; }));
    EXPECT_NEAR(below / 4e5, expected, 4 * std::sqrt(expected * (1 - expected) / 4e5)) << cut;
  }
}

TEST(Variates, GammasHaveTheirMeanAndVariance) {
  Random random(2, Purpose::chains);
  constexpr int draws = 100'000;
  for (const double shape : {0.2, 1.0, 3.5, 60.0, 1e6}) {
    double mean = 0;
    double variance = 0;
    for (int i = 0; i < draws; ++i) {
      const double excess = std::exp(log_gamma_variate(shape, random)) - shape;
      mean += excess / draws;
      variance += excess * excess / draws;
    }
    EXPECT_NEAR(mean, 0, 4 * std::sqrt(shape / draws)) << shape;
    EXPECT_NEAR(variance / shape, 1, 4 * std::sqrt((2 + 6 / shape) / draws)) << shape;
  }
}

DoubleTable autoregressive_chains(double memory) {
  std::mt19937 random(3);
  std::normal_distribution normal;
  DoubleTable chains(4, 5000);
  double value = 0;
  for (double& draw : chains.values) draw = value = memory * value + normal(random);
  return chains;
}

TEST(Mixing, FindsTheEffectiveSizeOfAnAutoregression) {
  for (const double memory : {0.0, 0.5, 0.9}) {
    const Mixing mixing = measure_mixing(autoregressive_chains(memory), 0);
    EXPECT_NEAR(mixing.effective_draws / (20000 * (1 - memory) / (1 + memory)), 1, 0.2);
    EXPECT_NEAR(mixing.r_hat, 1, 0.01);
  }
}

TEST(Mixing, SeesChainsThatDisagreeDriftOrStick) {
  DoubleTable apart = autoregressive_chains(0);
  DoubleTable drifting = apart;
  DoubleTable stuck = apart;
  for (Index e = 0; e < 20000; ++e) {
    apart.values[e] += e < 5000 ? 2 : 0;
    drifting.values[e] += static_cast<double>(e % 5000) / 1000;
    stuck.values[e] = e < 5000 ? 1 : 0;
  }
  for (const DoubleTable& chains : {apart, drifting, stuck}) {
    EXPECT_GT(measure_mixing(chains, 1e-6).r_hat, 1.2);
    EXPECT_LT(measure_mixing(chains, 1e-6).effective_draws, 50);
  }
}

TEST(QValues, AreBenjaminiAndHochbergsForFewTests) {
  EXPECT_THAT(
      q_values({0.04, NAN, 0.01, 0.5, 0.03}),
      Pointwise(testing::NanSensitiveDoubleNear(1e-12), std::vector<double>{0.16 / 3, NAN, 0.04, 0.5, 0.16 / 3}));
}

TEST(QValues, EstimateTheShareOfNulls) {
  std::vector<double> p(3000, 1e-9);
  for (int i = 1; i <= 7000; ++i) p.push_back(i / 7000.0);
  EXPECT_NEAR(q_values(p).back(), 0.7, 0.005);
}

TEST(ModerateVariances, RecoversThePrior) {
  std::mt19937 random(4);
  std::vector<double> variances(20000);
  for (double& variance : variances) {
    variance = 3 * 10 / std::chi_squared_distribution(10.0)(random) * std::chi_squared_distribution(4.0)(random) / 4;
  }
  const double first = variances[0];
  EXPECT_NEAR(moderate_variances(variances, 4), 14, 1.5);
  EXPECT_NEAR(variances[0], (10 * 3 + 4 * first) / 14, 0.15);
}

}  // namespace
}  // namespace spotwise::test

#include <numbers>
#include <numeric>

#include "methods/dsection/posterior.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

const Progress quiet = [](Index, Index) {};

/// A draw of the parameters from fixed priors, and of the data given them.
struct Simulation {
  MixingModel model;
  DoubleTable x;
  DoubleTable p;

  Simulation(unsigned seed, Index genes, bool weighted) : x(6, genes), p(7, 3) {
    std::mt19937 random(seed);
    std::normal_distribution normal;
    model = {{0, 3, 7}, DoubleTable(7, genes), DoubleTable(weighted ? 7 : 0, genes), x, x, p, 4, 2};
    for (Index e = 0; e < 6 * genes; ++e) {
      model.prior_mean.values[e] = static_cast<double>(e * e % 7);
      model.prior_precision.values[e] = 1 + static_cast<double>(e % 3);
      x.values[e] = model.prior_mean.values[e] + normal(random) / std::sqrt(model.prior_precision.values[e]);
    }
    for (Index j = 0; j < 7; ++j) {
      double total = 0;
      for (Index t = 0; t < 3; ++t) {
        model.concentration(j, t) = 0.8 + 2 * static_cast<double>((j + t) % 3);
        total += p(j, t) = std::gamma_distribution(model.concentration(j, t))(random);
      }
      for (Index t = 0; t < 3; ++t) p(j, t) /= total;
    }
    for (Index g = 0; g < genes; ++g) {
      const double precision = std::gamma_distribution(model.shape)(random) / model.rate;
      for (Index j = 0; j < 7; ++j) {
        const double weight = weighted ? model.weights(j, g) = 0.3 + 2 * static_cast<double>((j + g) % 4) : 1;
        model.y(j, g) = normal(random) / std::sqrt(weight * precision);
        for (Index t = 0; t < 3; ++t) model.y(j, g) += p(j, t) * x((j < 3 ? 0 : 3) + t, g);
      }
    }
  }
};

ChainDraws run_chain(const MixingModel& model, const MoveOptions& options, Index burn_in, Index draws,
                     ChainState& state) {
  return run_chains(std::vector<Chain>{{&model, &state}}, options, burn_in, draws, quiet)[0];
}

Posterior sample(const Communicator& comm, const MixingModel& model, SamplingOptions options) {
  options.max_draws = options.draws;
  return sample_posteriors(comm, {{0, model}}, options, quiet)[0];
}

// Simulation-based calibration (Talts et al., 2018): the truth's rank among the posterior's draws must be uniform.
TEST(Sampler, IsCalibratedUnderFixedPriors) {
  constexpr Index studies = 150;
  constexpr Index draws = 190;
  for (const bool weighted : {false, true}) {
    std::vector<Index> ranks(5);
    std::vector<Index> errors(2);  // of x, in thousandths of a standard deviation, and their squares
    for (Index study = world().rank(); study < studies; study += world().size()) {
      const Simulation truth(study, 12, weighted);
      ChainState state = start_chain(truth.model, study);
      const ChainDraws chain = run_chain(truth.model, {}, 40, draws, state);
      for (Index j = 0; j < 7; ++j) {
        const Index place = 3 * j + study % 3;
        Index below = 0;
        for (Index draw = 0; draw < draws; draw += 10)
          below += chain.trace[21 * draw + place] < truth.p.values[place] ? 1 : 0;
        ++ranks[below / 4];
      }
      for (Index e = 0; e < 72; ++e) {
        const double z = (truth.x.values[e] - truth.model.prior_mean.values[e] - chain.shift[e]) /
                         std::sqrt(chain.squared_shift[e] - chain.shift[e] * chain.shift[e]);
        errors[0] += std::lround(1000 * z);
        errors[1] += std::lround(1000 * z * z);
      }
    }
    world().add_up(ranks);
    world().add_up(errors);
    double chi_squared = 0;
    for (const Index count : ranks) chi_squared += std::pow(static_cast<double>(count) - 210, 2) / 210;
    EXPECT_LT(chi_squared, 18.5) << testing::PrintToString(ranks);  // p = 0.001
    EXPECT_NEAR(static_cast<double>(errors[0]) / (1000 * 72 * studies), 0, 0.04);
    EXPECT_NEAR(static_cast<double>(errors[1]) / (1000 * 72 * studies), 1.02, 0.06);
  }
}

TEST(Sampler, SliceAndMetropolisAgree) {
  const MixingModel model = Simulation(1, 6, false).model;
  const Posterior slice = sample(world(), model, {.moves = {}, .chains = 3, .draws = 4000});
  const Posterior metropolis =
      sample(world(), model, {.moves = {Sampler::metropolis, 30}, .chains = 3, .draws = 20000});
  EXPECT_THAT(metropolis.proportions, testing::Pointwise(testing::DoubleNear(0.015), slice.proportions));
  EXPECT_THAT(metropolis.mean, testing::Pointwise(testing::DoubleNear(0.05), slice.mean));
  EXPECT_THAT(metropolis.deviation, testing::Pointwise(testing::DoubleNear(0.03), slice.deviation));
}

TEST(Sampler, GroupsOfTypesLeaveTheSamePosterior) {
  for (const bool weighted : {false, true}) {
    const MixingModel model = Simulation(1, 6, weighted).model;
    const Posterior whole = sample(world(), model, {.moves = {}, .chains = 3, .draws = 4000});
    const Posterior grouped = sample(world(), model, {.moves = {.joint_types = 2}, .chains = 3, .draws = 12000});
    EXPECT_THAT(grouped.proportions, testing::Pointwise(testing::DoubleNear(0.015), whole.proportions));
    EXPECT_THAT(grouped.mean, testing::Pointwise(testing::DoubleNear(0.05), whole.mean));
    EXPECT_THAT(grouped.deviation, testing::Pointwise(testing::DoubleNear(0.03), whole.deviation));
  }
}

// With data that say nothing, x has its prior: a normal that is cut off at zero, whose mean is known.
TEST(Sampler, DrawsTheNormalThatIsCutOffAtZero) {
  MixingModel model = Simulation(1, 8, true).model;
  model.non_negative = true;
  std::ranges::fill(model.weights.values, 1e-12);
  for (double& mean : model.prior_mean.values) mean -= 3;
  const Posterior posterior = sample(world(), model, {.moves = {}, .chains = 3, .draws = 3000});
  for (std::size_t e = 0; e < posterior.mean.size(); ++e) {
    const double sd = 1 / std::sqrt(model.prior_precision.values[e]);
    const double z = model.prior_mean.values[e] / sd;
    const double hazard = std::exp(-z * z / 2) * std::sqrt(2 / std::numbers::pi) / std::erfc(-z / std::numbers::sqrt2);
    EXPECT_NEAR(posterior.mean[e] / (sd * (z + hazard)), 1, 0.06);
  }
}

/// With p and λ pinned by their priors, x is normal. Gauss-Seidel solves for its mean and its covariance's columns.
void expect_normal_posterior(const Simulation& truth, const ChainDraws& chain, Index g, Index c) {
  const MixingModel& model = truth.model;
  DoubleTable a(3, 3);
  DoubleTable b(4, 3);
  for (Index t = 0; t < 3; ++t) {
    a(t, t) = model.prior_precision(3 * c + t, g);
    b(3, t) = a(t, t) * model.prior_mean(3 * c + t, g);
    b(t, t) = 1;
    for (const Index j : indices_of(model.samples_of(c))) {
      const double weight = 2 * (model.weights.rows > 0 ? model.weights(j, g) : 1) * truth.p(j, t);
      b(3, t) += weight * model.y(j, g);
      for (Index u = 0; u < 3; ++u) a(t, u) += weight * truth.p(j, u);
    }
  }
  DoubleTable solved(4, 3);
  for (Index step = 0; step < 1200; ++step) {
    const Index side = step / 3 % 4;
    const Index t = step % 3;
    solved(side, t) +=
        (b(side, t) - std::inner_product(a.row(t).begin(), a.row(t).end(), solved.row(side).begin(), 0.0)) / a(t, t);
  }
  for (Index t = 0; t < 3; ++t) {
    const Index e = (3 * c + t) * model.y.columns + g;
    EXPECT_NEAR(model.prior_mean.values[e] + chain.shift[e], solved(3, t), 0.2 * std::sqrt(solved(t, t)));
    EXPECT_NEAR((chain.squared_shift[e] - chain.shift[e] * chain.shift[e]) / solved(t, t), 1, 0.3);
  }
}

TEST(Sampler, DrawsTheNormalPosteriorOfXAtEveryWidth) {
  for (const bool weighted : {false, true}) {
    Simulation truth(2, 150, weighted);
    truth.model.shape = 2e6;
    truth.model.rate = 1e6;
    for (Index e = 0; e < 21; ++e) truth.model.concentration.values[e] = 1e9 * truth.p.values[e];
    for_each_simd_width([&] {
      ChainState state = start_chain(truth.model, 0);
      const ChainDraws chain = run_chain(truth.model, {}, 5, 600, state);
      for (Index g = 0; g < 150; g += 7) expect_normal_posterior(truth, chain, g, g % 2);
    });
  }
}

TEST(Sampler, MovesTheProportionsAlikeAtEveryWidth) {
  MixingModel model = Simulation(3, 300, true).model;
  for (const Index joint_types : {3, 2}) {
    model.non_negative = joint_types == 2;
    ChainState widest = start_chain(model, 0);
    std::ignore = run_chain(model, {.joint_types = joint_types}, 0, 3, widest);
    for_each_simd_width([&] {
      ChainState state = start_chain(model, 0);
      std::ignore = run_chain(model, {.joint_types = joint_types}, 0, 3, state);
      EXPECT_THAT(state.proportions.values, testing::Pointwise(testing::DoubleNear(1e-5), widest.proportions.values));
    });
  }
}

TEST(Sampler, ChainsSideBySideHaveTheBitsOfChainsAlone) {
  const std::vector models{Simulation(4, 20, true).model, Simulation(5, 20, false).model, Simulation(6, 9, true).model};
  const std::vector<Index> model_of{0, 0, 1, 2};
  for (const Index joint_types : {3, 2}) {
    std::vector<ChainState> states(model_of.size());
    std::vector<Chain> chains(model_of.size());
    for (std::size_t c = 0; c < chains.size(); ++c) {
      states[c] = start_chain(models[model_of[c]], c);
      chains[c] = {&models[model_of[c]], &states[c]};
    }
    const std::vector<ChainDraws> together = run_chains(chains, {.joint_types = joint_types}, 2, 4, quiet);
    for (std::size_t c = 0; c < chains.size(); ++c) {
      ChainState state = start_chain(models[model_of[c]], c);
      const ChainDraws alone = run_chain(models[model_of[c]], {.joint_types = joint_types}, 2, 4, state);
      EXPECT_EQ(together[c].shift, alone.shift);
      EXPECT_EQ(together[c].trace, alone.trace);
      EXPECT_EQ(states[c].precision, state.precision);
    }
  }
}

TEST(Sampler, GoesOnUntilItConvergesWithTheSameBitsOnAnyRanks) {
  const std::vector<NumberedModel> models{{0, Simulation(4, 20, true).model}, {5, Simulation(5, 9, false).model}};
  const SamplingOptions options{.moves = {}, .burn_in = 10, .draws = 10, .max_draws = 10000, .most_r_hat = 1.02};
  const std::vector<Posterior> shared = sample_posteriors(world(), models, options, quiet);
  const std::vector<Posterior> alone = sample_posteriors(Communicator(), models, options, quiet);
  for (const int m : {0, 1}) {
    EXPECT_TRUE(shared[m].convergence.meets(options));
    EXPECT_GT(shared[m].convergence.draws, 10);
    EXPECT_EQ(shared[m].convergence.burn_in, shared[m].convergence.draws);
    EXPECT_EQ(shared[m].mean, alone[m].mean);
    EXPECT_EQ(shared[m].proportions, alone[m].proportions);
  }
}

}  // namespace
}  // namespace spotwise::test

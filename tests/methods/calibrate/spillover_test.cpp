#include "methods/calibrate/spillover.hpp"

#include "marked_types.hpp"

namespace spotwise::test {
namespace {

constexpr Index spots = 600;

/// As a fit would read them if a `share` of type 0 looked like the last type.
Table misread(Table fractions, Real share) {
  for (Index i = 0; i < spots; ++i) {
    fractions(i, fractions.columns - 1) += share * fractions(i, 0);
    fractions(i, 0) *= 1 - share;
  }
  return fractions;
}

Table spillover_on(const Communicator& comm, const Table& fractions) {
  const Layout layout(comm, fractions.rows, 32);
  return estimate_spillover(layout, to_device("fractions", rows_in(fractions, layout.own())));
}

TEST(Spillover, APlantedShareIsFoundAloneAndAlikeOnAnyRanks) {
  const Table fractions = misread(draw_spots(spots, {0.3, 0.3, 0.3, 0.1}, 5), 0.2);
  Table expected(4, 4);
  expected(0, 3) = 0.2 / 0.8;
  const Table spillover = spillover_on(world(), fractions);
  EXPECT_THAT(spillover.values, testing::Pointwise(testing::FloatNear(0.02), expected.values));
  EXPECT_EQ(spillover.values, spillover_on(Communicator(), fractions).values);
}

TEST(Spillover, TheProfilesThenMixAsTheFitSawThem) {
  Calibration fit;
  const Table before = fit.profiles = random_fractions(2, 9, 1);
  fit.size = {3, 6};
  Table spillover(2, 2);
  spillover(0, 1) = 0.25;
  absorb_spillover(spillover, fit);
  EXPECT_TRUE(close(fit.profiles,
                    tabulate(2, 9, [&](Index k, Index g) { return before(k, g) + (k == 0 ? before(1, g) / 2 : 0); })));
}

TEST(Spillover, LeavesATypeThatEverySpotHoldsUnlessItsMarkersAreBackground) {
  Calibration fit;
  fit.prior = marked_profiles();
  fit.platform.assign(fit.prior.columns, 1);
  const auto share_at_risk = [&](Index cells, double background) {
    std::vector<double> totals(fit.prior.columns);
    for (Index g = 0; g < fit.prior.columns; ++g) totals[g] = background + (g % marker_period < 3 ? 1000 : 1);
    return room_for_spillover(fit, draw_spots(spots, {0.6, 0.3, 0.1}, cells), totals)[2] / 0.1;
  };
  EXPECT_NEAR(share_at_risk(4, 0), std::pow(0.9, 4), 0.08);
  EXPECT_LT(share_at_risk(40, 0), 0.03);
  EXPECT_GT(share_at_risk(40, 1000), 0.9);
}

TEST(Spillover, UsesUpItsRoom) {
  Table spillover(2, 2);
  spillover.values = {0, 0.2, 0.1, 0};
  std::vector<Real> room{0.3, 0.05};
  fit_into_room({0.5, 0.5}, spillover, room);
  EXPECT_THAT(spillover.values, testing::Pointwise(testing::FloatNear(1e-6), {0.0, 0.1, 0.1, 0.0}));
  EXPECT_THAT(room, testing::Pointwise(testing::FloatNear(1e-6), {0.25, 0.0}));
}

TEST(Spillover, OneSpotShowsNothing) {
  const Table one = rows_in(random_fractions(2, 4, 3), {0, 1});
  EXPECT_THAT(spillover_on(world(), one).values, testing::Each(0));
}

}  // namespace
}  // namespace spotwise::test

#include "spotwise/calibrate/sparsity.hpp"

#include "spotwise/core/random.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

constexpr Index spots = 600;

/// The fractions of `cells` cells a spot, whose types are drawn with these chances.
Table draw_spots(const std::vector<Real>& chances, Index cells) {
  Table fractions(spots, std::ssize(chances));
  for (Index i = 0; i < spots; ++i) {
    Random random(1, Purpose::pseudo_cells, i);
    for (Index n = 0; n < cells; ++n)
      fractions(i, random.weighted(chances.data(), fractions.columns)) += 1 / static_cast<Real>(cells);
  }
  return fractions;
}

/// As a fit would read them if a `share` of type 0 looked like the last type.
Table misread(Table fractions, Real share) {
  for (Index i = 0; i < spots; ++i) {
    fractions(i, fractions.columns - 1) += share * fractions(i, 0);
    fractions(i, 0) *= 1 - share;
  }
  return fractions;
}

Table leaks_on(const Communicator& comm, const Table& fractions) {
  const Layout layout(comm, fractions.rows, 32);
  return estimate_leaks(layout, to_device("fractions", rows_in(fractions, layout.own())));
}

std::vector<Real> doubts(const Table& fractions) {
  const Layout layout(world(), fractions.rows, 32);
  Calibration fit;
  fit.doubt = fit.reach = std::vector<Real>(fractions.columns);
  doubt_flat_types(layout, to_device("fractions", rows_in(fractions, layout.own())), 20, fit);
  return fit.doubt;
}

TEST(Leaks, APlantedOneIsFoundAloneAndAlikeOnAnyRanks) {
  const Table fractions = misread(draw_spots({0.3, 0.3, 0.3, 0.1}, 5), 0.2);
  Table expected(4, 4);
  expected(0, 3) = 0.2 / 0.8;
  const Table leaks = leaks_on(world(), fractions);
  EXPECT_THAT(leaks.values, testing::Pointwise(testing::FloatNear(0.02), expected.values));
  EXPECT_EQ(leaks.values, leaks_on(Communicator::self(), fractions).values);
}

TEST(Leaks, TheProfilesThenMixAsTheFitSawThem) {
  Calibration fit;
  const Table before = fit.profiles = random_fractions(2, 9, 1);
  fit.size = {3, 6};
  Table leaks(2, 2);
  leaks(0, 1) = 0.25;
  const Table foreign = absorb_leaks(leaks, fit);
  EXPECT_TRUE(close(foreign, tabulate(2, 9, [&](Index k, Index g) { return k == 0 ? before(1, g) / 3 : 0; })));
  EXPECT_TRUE(close(fit.profiles, tabulate(2, 9, [&](Index k, Index g) {
                      return k == 0 ? (2 * before(0, g) + before(1, g)) / 3 : before(1, g);
                    })));
}

TEST(Doubt, FallsOnATypeThatOnlyShadowsAnother) {
  using testing::Gt;
  EXPECT_THAT(doubts(misread(draw_spots({0.4, 0.3, 0.3, 0}, 5), 0.1)), testing::ElementsAre(0, 0, 0, Gt(0.8)));
  EXPECT_THAT(doubts(misread(draw_spots({1, 0}, 5), 0.2)), testing::ElementsAre(0, Gt(0.95)));
}

TEST(Doubt, SparesRareTypesAndEvenMixturesOfManyCells) {
  EXPECT_THAT(doubts(draw_spots({0.8, 0.19, 0.01}, 10)), testing::Each(0));
  EXPECT_THAT(doubts(draw_spots({0.4, 0.3, 0.25, 0.05}, 100)), testing::Each(0));
}

TEST(Sparsity, OneSpotShowsNothing) {
  const Table one = rows_in(random_fractions(2, 4, 3), {0, 1});
  EXPECT_THAT(leaks_on(world(), one).values, testing::Each(0));
  EXPECT_THAT(doubts(one), testing::Each(0));
}

}  // namespace
}  // namespace spotwise::test

#include "methods/calibrate/calibrate.hpp"

#include "marked_types.hpp"
#include "methods/calibrate/cell_sizes.hpp"
#include "methods/calibrate/dispersion.hpp"
#include "methods/calibrate/refine_profiles.hpp"
#include "methods/calibrate/spot_solver.hpp"

namespace spotwise::test {
namespace {

TEST(Calibrate, RecoversThePlatformAndSkewedFractionsAlikeOnAnyRanks) {
  const Table profiles = marked_profiles();
  const Index genes = profiles.columns;
  const Table truth = draw_spots(300, {0.7, 0.2, 0.1}, 5);
  const Table efficiency = random_table(1, genes, 11, -1, 1);
  const Table mixed = product(truth, profiles);
  const Table counts = tabulate(
      300, genes, [&](Index i, Index g) { return std::round(9000 * mixed(i, g) * std::exp(efficiency(0, g))); });
  const Cells cells{{"a", "b", "c"}, {99, 99, 99}, {500, 500, 500}, profiles, to_sparse(profiles), {0, 1, 2, 3}};
  const auto fit_on = [&](const Communicator& comm) {
    const Layout spots(comm, 300, 32);
    return calibrate(cells, spots, to_sparse(rows_in(counts, spots.own())), {}, 20, [](Index, Index) {});
  };
  const Calibration fit = fit_on(world());
  const SparseRows sparse = to_sparse(counts);
  EXPECT_TRUE(close(to_host(SpotSolver(fit, 20).solve(borrow(sparse)).fractions), truth, 0.04));
  const Calibration alone = fit_on(Communicator());
  EXPECT_EQ(fit.basis().values, alone.basis().values);
  EXPECT_EQ(fit.size, alone.size);
  const Table read =
      rows_to_one(tabulate(3, genes, [&](Index k, Index g) { return profiles(k, g) * std::exp(efficiency(0, g)); }));
  const Table found = rows_to_one(fit.basis());
  for (Index k = 0; k < 3; ++k) {
    const Table gaps = tabulate(1, genes, [&](Index, Index g) { return std::abs(found(k, g) - read(k, g)); });
    EXPECT_LT(row_sum(gaps, 0), 0.1);
  }
}

TEST(RefineProfiles, MendsWhatTheReferenceMeasuredBadlyAndNothingElse) {
  const Table truth = marked_profiles();
  const Table errors = random_table(3, truth.columns, 2, 0.5, 1.6);
  Calibration fit;
  fit.profiles = tabulate(3, truth.columns, [&](Index k, Index g) { return truth(k, g) * errors(k, g); });
  fit.platform.assign(truth.columns, 1);
  fit.size = fit.bulk = {0.3, 0.3, 0.3};
  const Table variance = tabulate(3, truth.columns, [](Index k, Index) { return k == 0 ? 0.5 : 1e-4; });
  const Table fractions = draw_spots(200, {0.3, 0.3, 0.3}, 1);
  const Table mixed = product(fractions, truth);
  const Table counts = tabulate(200, truth.columns, [&](Index i, Index g) { return 2000 * mixed(i, g); });
  const auto refine_on = [&](const Communicator& comm) {
    const Range own = Layout(comm, 200, 16).own();
    DoubleTable sameness(3, 3);
    for (Index k = 0; k < sameness.rows; ++k) sameness(k, k) = 1;
    return refine_profiles(comm, fit.profiles, {fit.profiles, variance, {}}, sameness, fit,
                           to_sparse(rows_in(counts, own)), rows_in(fractions, own));
  };
  const Table refined = refine_on(world());
  EXPECT_EQ(refined.values, refine_on(Communicator()).values);
  for (Index g = 0; g < truth.columns; ++g) {
    EXPECT_NEAR(refined(0, g) / truth(0, g), 1, 0.17);
    EXPECT_NEAR(refined(1, g) / fit.profiles(1, g), 1, 0.01);
  }
}

TEST(Dispersion, MatchesTheSerialVersion) {
  constexpr Index spots = 37;
  constexpr Index genes = 203;
  const Table counts = random_counts(spots, genes, 1, 4);
  const Table fractions = random_fractions(spots, 15, 2);
  Calibration fit;
  fit.profiles = random_fractions(15, genes, 3);
  fit.platform = random_table(1, genes, 4, 0.2, 2).values;
  fit.size = random_table(1, 15, 5, 1, 3).values;
  const Table shapes = rows_to_one(
      product(tabulate(spots, 15, [&](Index i, Index k) { return fractions(i, k) * fit.size[k]; }), fit.basis()));
  const Table expected = tabulate(1, genes, [&](Index, Index g) {
    double above = 0.9;
    double below = 3;
    for (Index i = 0; i < spots; ++i) {
      const double mean = shapes(i, g) * row_sum(counts, i);
      above += (std::pow(counts(i, g) - mean, 2) - mean) / std::pow(mean + 1, 2);
      below += std::pow(mean / (mean + 1), 2);
    }
    return std::clamp(above / below, 0.02, 20.0);
  });
  const Layout layout(world(), spots, 8);
  const SparseRows own = to_sparse(rows_in(counts, layout.own()));
  for_each_simd_width([&] {
    EXPECT_TRUE(
        close(excess_variance(fit, layout, borrow(own), to_device("fractions", rows_in(fractions, layout.own()))),
              expected, 1e-4));
  });
}

TEST(CellSizes, FollowDepthBetweenNeighboursButNotBetweenRegions) {
  Calibration fit;
  fit.profiles = random_fractions(2, 5, 1);
  fit.platform.assign(5, 1);
  fit.size = {1, 1};
  const auto size_ratio = [&](const Table& fractions, const std::function<double(Index)>& depth) {
    const Table depths = tabulate(fractions.rows, 1, [&](Index i, Index) { return depth(i); });
    const std::vector<Real> sizes = refine_cell_sizes(fit, fractions, depths.values, 1);
    return sizes[1] / sizes[0];
  };
  const Table scattered = draw_spots(500, {0.5, 0.5}, 4);
  EXPECT_NEAR(size_ratio(scattered, [&](Index i) { return 100 + 25 * scattered(i, 1); }), 1.25, 0.03);
  EXPECT_LT(size_ratio(scattered, [&](Index i) { return 100 + 1900 * scattered(i, 1); }), 2.5) << "a region's density";
  EXPECT_FLOAT_EQ(size_ratio(scattered, [](Index) { return 100; }), 1);

  const Table regional = tabulate(500, 2, [&](Index i, Index k) { return scattered(i, k) / 2 + (i / 250 == k) * 0.5; });
  EXPECT_NEAR(size_ratio(regional, [](Index i) { return i < 250 ? 100 : 300; }), 1, 0.1);
}

}  // namespace
}  // namespace spotwise::test

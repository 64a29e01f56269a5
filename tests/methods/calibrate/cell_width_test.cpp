#include "methods/calibrate/cell_width.hpp"

#include <random>

#include "methods/graph/curve_order.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

/// Square cells of random types, read on a grid whose spots are moved by up to `jitter` pitches. A spot may
/// also hold a share of a cell of its own, and a share of all types.
LearningSample read_cells(Index width, double depth, double jitter = 0, double own_share = 0, double mixed_share = 0) {
  constexpr Index side = 90;
  constexpr Index genes = 60;
  const Layout layout(world(), side * side);
  std::mt19937 random(width);
  const Table kinds = random_table(side, side, 1, 0, 6);
  const Table moves = random_table(side * side, 2, 2, -0.5, 0.5);
  const Table counts = tabulate(side * side, genes, [&](Index i, Index g) {
    const bool marks = g / 10 == static_cast<Index>(kinds(i / side / width, i % side / width));
    const bool marks_own = g / 10 == static_cast<Index>(kinds(i % side, i / side));
    const double marked = (marks ? 1 - own_share - mixed_share : 0) + (marks_own ? own_share : 0) + mixed_share / 6;
    return std::poisson_distribution(depth * (0.006 + 0.064 * marked))(random);
  });
  std::vector<Spot> spots;
  for (const Index i : indices_of(layout.own())) {
    const auto [row, column] = std::div(i, side);
    spots.push_back({i, 3 * (static_cast<double>(column) + jitter * moves(i, 0)),
                     3 * (static_cast<double>(row) + jitter * moves(i, 1))});
  }
  const Curve curve = order_along_curve(world(), layout.owners(), SpotList(spots), 1);
  return {
      {curve.layout, curve.own.load()}, select_rows(to_sparse(counts), transformed(curve.own, &Spot::input_row)), 1};
}

Cells reference(Real depth) {
  const Table shares = tabulate(6, 60, [](Index k, Index g) { return g / 10 == k ? 0.07 : 0.006; });
  return {std::vector<std::string>(6), std::vector<Real>(6, 100), std::vector(6, depth), shares, {}, {}};
}

TEST(CellWidth, FollowsTheCellsWithinAFactorThatTheNetworkBears) {
  for (const Index width : {2, 3, 6}) {
    for (const double depth : {5, 20}) {
      const double found = find_cell_width(read_cells(width, depth), reference(1e4));
      EXPECT_GT(found, 0.7 * static_cast<double>(width));
      EXPECT_LT(found, 1.6 * static_cast<double>(width));
    }
  }
}

TEST(CellWidth, IsZeroForWholeCellsAndForDomainsOfDeepOrScatteredOnes) {
  EXPECT_EQ(find_cell_width(read_cells(1, 5), reference(1e4)), 0);
  EXPECT_EQ(find_cell_width(read_cells(1, 40), reference(1e4)), 0);
  EXPECT_EQ(find_cell_width(read_cells(4, 400), reference(400)), 0);
  EXPECT_EQ(find_cell_width(read_cells(4, 40, 0.7), reference(1e4)), 0);
}

TEST(CellWidth, IsZeroForDomainsOfSpotsWithSeveralCells) {
  EXPECT_GT(find_cell_width(read_cells(8, 60), reference(1e4)), 0);
  EXPECT_EQ(find_cell_width(read_cells(8, 60, 0, 0.6), reference(1e4)), 0);
  EXPECT_EQ(find_cell_width(read_cells(8, 60, 0, 0, 0.5), reference(1e4)), 0);
}

TEST(LearningSample, PoolsKeepEveryCountAndThinningWholePatches) {
  const LearningSample sample = read_cells(3, 5);
  const std::vector<Real> depths = world().gather_all(row_totals(sample.counts));
  const std::vector<Spot> spots = world().gather_all(sample.spots.own);
  const LearningSample pooled = pool_runs(sample, 7);
  Table expected(1, divide_up(std::ssize(depths), 7));
  for (Index i = 0; i < std::ssize(depths); ++i) expected(0, i / 7) += depths[i];
  EXPECT_TRUE(close(world().gather_all(row_totals(pooled.counts)), expected, 0));
  EXPECT_EQ(world().gather_all(pooled.spots.own)[1000].input_row, spots[7000].input_row);

  const LearningSample thinned = thin_sample(sample, {2000, 1000});
  EXPECT_TRUE(close(world().gather_all(row_totals(thinned.counts)),
                    tabulate(1, 2000, [&](Index, Index i) { return depths[i < 1000 ? i : i + 3000]; }), 0));
  EXPECT_EQ(world().gather_all(thinned.spots.own)[1999].input_row, spots[4999].input_row);
}

}  // namespace
}  // namespace spotwise::test

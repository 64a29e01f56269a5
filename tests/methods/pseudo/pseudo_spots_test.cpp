#include "methods/pseudo/pseudo_spots.hpp"

#include "base/random.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

class Pseudo : public testing::Test {
 protected:
  static constexpr Index types = 3;
  static constexpr Index genes = 37;
  static constexpr std::uint64_t seed = 5;

  Table counts = random_counts(12, genes, 1, 2);
  Cells cells{{"a", "b", "c"}, {900, 50, 400}, {}, {}, to_sparse(counts), {0, 5, 7, 12}};

  /// Draws a spot's cells serially: how often it holds each cell, and each type's share.
  void draw(Random& random, Index size, const Real* weights, Real* members, Real* truth) const {
    for (Index n = 0; n < size; ++n) {
      const Index k = random.weighted(weights, types);
      members[cells.of_type(k).begin + random.below(cells.of_type(k).size())] += 1;
      truth[k] += 1 / static_cast<Real>(size);
    }
  }
};

TEST_F(Pseudo, RandomMixturesAreSumsOfCellsInTheReferencesProportions) {
  Table members(300, 12);
  Table truth(300, types);
  for (Index i = 0; i < 300; ++i) {
    Random random(seed, Purpose::pseudo_cells, i);
    const Index size = 10 + random.below(11);
    draw(random, size, cells.type_totals.data(), &members(i, 0), &truth(i, 0));
  }
  EXPECT_NEAR(row_sum(transpose(truth), 0) / 300, 900.0 / 1350, 0.03);
  const PseudoSpots spots = random_mixtures(world(), cells, {300, 10, 20}, seed);
  EXPECT_TRUE(close(to_dense(to_host(spots.counts)), rows_in(product(members, counts), spots.layout.own()), 0));
  EXPECT_TRUE(close(to_host(spots.truth), rows_in(truth, spots.layout.own())));
}

TEST_F(Pseudo, TheTwinMatchesTheSerialVersion) {
  constexpr Index n = 90;
  const std::vector<Real> depths = random_table(1, n, 2, 20, 2000).values;
  const Table skews = random_fractions(n, types, 3);
  const Table fractions =
      rows_to_one(tabulate(n, types, [&](Index i, Index k) { return skews(i, k) * (k == 1 ? 4 : 1); }));
  const std::vector<Edge> edges = random_edges(n, n, 4);
  cells.mean_shares = random_fractions(types, genes, 5);
  Calibration fit;
  fit.profiles = random_fractions(types, genes, 6);
  fit.platform = random_table(1, genes, 7, 0.2, 5).values;
  fit.size = {3, 9, 5};

  const Table around = product(dense_graph(n, edges, false), fractions);
  Table members(3 * n, 12);
  Table truth(3 * n, types);
  for (Index i = 0; i < 3 * n; ++i) {
    Table odds = tabulate(
        1, types, [&](Index, Index k) { return std::pow(0.8 * fractions(i % n, k) + 0.2 * around(i % n, k), 1.5); });
    if (Random(seed, Purpose::twin_types, i / 32).below(2) == 0) std::swap(odds(0, 0), odds(0, 2));  // the rare types
    Random random(seed, Purpose::pseudo_cells, i);
    const double size = std::sqrt(3 * 12) * std::pow(depths[i % n] / 500, 0.7) * std::exp(0.4 * random.bell());
    draw(random, std::clamp<Index>(std::llround(size), 3, 12), odds.values.data(), &members(i, 0), &truth(i, 0));
  }
  const Table adapted = tabulate(12, genes, [&](Index c, Index g) {
    const Index k = c < 5 ? 0 : c < 7 ? 1 : 2;
    double mean_size = 0;
    for (const Index other : indices_of(cells.of_type(k)))
      mean_size += std::sqrt(row_sum(counts, other)) / static_cast<double>(cells.of_type(k).size());
    const double gain = std::min(2.F, fit.profiles(k, g) / cells.mean_shares(k, g));
    const double rest = fit.profiles(k, g) - gain * cells.mean_shares(k, g);
    return fit.size[k] * fit.platform[g] * (gain * counts(c, g) / std::sqrt(row_sum(counts, c)) / mean_size + rest);
  });
  const Table shares = rows_to_one(product(members, adapted));
  const Table expected = tabulate(3 * n, genes, [&](Index i, Index g) {
    return Random::poisson_from(Random(seed, Purpose::pseudo_counts, i).peek(g), shares(i, g) * depths[i % n]);
  });

  const Layout spots(world(), n, 16);
  GraphOperator neighbours(spots, assemble_graph(spots, own_edges(edges), Normalisation::neighbour_mean),
                           OperatorKind::kernel);
  for_each_simd_width([&] {
    const FittedSample sample{fit,
                              to_device("fractions", rows_in(fractions, spots.own())),
                              {depths.begin() + spots.own().begin, depths.begin() + spots.own().end},
                              500};
    const PseudoSpots twin = twin_tissue(cells, spots, sample, neighbours, {250, 3, 12, 0.3}, seed);
    EXPECT_TRUE(close(world().gather_all(to_host(twin.truth).values), truth));
    const std::vector<Real> found = world().gather_all(to_dense(to_host(twin.counts)).values);
    Index different = 0;  // rounding may tip a draw
    for (std::size_t e = 0; e < found.size(); ++e) different += found[e] != expected.values.at(e) ? 1 : 0;
    EXPECT_LE(different, 5);
  });
}

}  // namespace
}  // namespace spotwise::test

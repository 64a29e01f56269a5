#include "spotwise/pseudo/pseudo_spots.hpp"

#include "spotwise/core/random.hpp"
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
  EXPECT_TRUE(close(to_dense(spots.counts), rows_in(product(members, counts), spots.layout.own()), 0));
  EXPECT_TRUE(close(to_host(spots.truth), rows_in(truth, spots.layout.own())));
}

TEST_F(Pseudo, TheTwinMatchesTheSerialVersion) {
  constexpr Index n = 90;
  const Table sample = random_counts(n, genes, 2, 12);
  const Table fractions = random_fractions(n, types, 3);
  const std::vector<Edge> edges = random_edges(n, n, 4);
  Calibration fit;
  fit.prior = random_fractions(types, genes, 5);
  fit.profiles = random_fractions(types, genes, 6);
  fit.platform = random_table(1, genes, 7, 0.2, 5).values;
  fit.excess = random_table(1, genes, 8, 0.02, 3).values;
  fit.size = {3, 9, 5};

  const Table foreign = tabulate(types, genes, [&](Index k, Index g) { return fit.profiles(k, g) * (k + g % 3) / 9; });
  const Table own = tabulate(types, genes, [&](Index k, Index g) { return fit.profiles(k, g) - foreign(k, g); });

  const Table around = product(dense_graph(n, edges, false), fractions);
  const Table recipes = tabulate(n, types, [&](Index i, Index k) {
    return 0.95 * (row_sum(around, i) > 0 ? 0.8 * fractions(i, k) + 0.2 * around(i, k) : fractions(i, k)) +
           0.05 / types;
  });
  Table members(3 * n, 12);
  Table truth(3 * n, types);
  for (Index i = 0; i < 3 * n; ++i) {
    Random random(seed, Purpose::pseudo_cells, i);
    const auto size = static_cast<Index>(2 * std::pow(21.0 / 2, random.uniform()));
    draw(random, size, recipes.row(i % n).data(), &members(i, 0), &truth(i, 0));
  }
  const Table drawn = product(members, tabulate(12, genes, [&](Index c, Index g) {
                                const Index k = c < 5 ? 0 : c < 7 ? 1 : 2;
                                return counts(c, g) / std::sqrt(row_sum(counts, c)) * own(k, g) / fit.prior(k, g);
                              }));
  const auto mixed = [&](const Table& profiles) {
    return product(truth, tabulate(types, genes, [&](Index k, Index g) { return fit.size[k] * profiles(k, g); }));
  };
  const Table typical = mixed(own);
  const Table leaked = mixed(foreign);
  Table expected(3 * n, genes);
  for (Index i = 0; i < 3 * n; ++i) {
    Random random(seed, Purpose::pseudo_counts, i);
    const Table mean = tabulate(1, genes, [&](Index, Index g) {
      const double noise = 0.3 * std::min(1.0, std::sqrt(std::log(1.0 + fit.excess[g]))) * random.bell();
      const double from_cells = drawn(i, g) / row_sum(drawn, i) * row_sum(typical, i);
      return (0.85 * from_cells + 0.15 * typical(i, g) + leaked(i, g)) * fit.platform[g] * std::exp(noise);
    });
    for (Index g = 0; g < genes; ++g) {
      expected(i, g) = Random::poisson_from(random.bits(),
                                            static_cast<Real>(mean(0, g) / row_sum(mean, 0) * row_sum(sample, i % n)));
    }
  }

  const Layout spots(world(), n, 16);
  GraphOperator neighbours(spots, assemble_graph(spots, own_edges(edges), Normalisation::neighbour_mean),
                           OperatorKind::kernel);
  for_each_simd_width([&] {
    const PseudoSpots twin = twin_tissue(cells, spots, to_sparse(rows_in(sample, spots.own())),
                                         {fit, foreign, to_device("fractions", rows_in(fractions, spots.own()))},
                                         neighbours, {250, 2, 20}, seed);
    EXPECT_TRUE(close(world().gather_all(to_host(twin.truth).values), truth));
    const std::vector<Real> found = world().gather_all(to_dense(twin.counts).values);
    Index different = 0;  // rounding may tip a draw
    for (std::size_t e = 0; e < found.size(); ++e) different += found[e] != expected.values.at(e) ? 1 : 0;
    EXPECT_LE(different, 5);
  });
}

}  // namespace
}  // namespace spotwise::test

#include "methods/details/spot_sharer.hpp"

#include <numeric>

#include "support.hpp"

namespace spotwise::test {
namespace {

constexpr Index spots = 5;
constexpr Index genes = 30;

/// Each type's part of one count. Shares under `least` go to the others, but for the largest.
std::vector<double> plain_parts(std::span<const Real> rna, std::span<const Real> rates, double count, double least) {
  std::vector<double> parts(rna.size());
  std::ranges::transform(rna, rates, parts.begin(), std::multiplies());
  const auto total = [&] { return std::accumulate(parts.begin(), parts.end(), 0.0); };
  least = std::min(least * total(), std::ranges::max(parts));
  for (double& part : parts) part = part >= least ? part : 0;
  const double scale = count / total();
  for (double& part : parts) part *= scale;
  return parts;
}

void expect_as_plain(Index types, Range wanted) {
  const Index padded = round_up(types, SpotSharer::pack);
  const Table levels = random_table(genes, types, 1, 0.1, 1);
  const Table rates = tabulate(genes, padded, [&](Index g, Index k) { return k < types ? levels(g, k) : 0; });
  const Table rna = random_fractions(spots, types, 2);
  const Table dense = random_counts(spots, genes, 3);
  const SparseRows counts = to_sparse(dense);
  SpotSharer sharer(rates);
  std::vector<std::int32_t> sums(genes * padded);
  std::vector<std::int32_t> entries(padded);
  std::vector parts(wanted.size(), SparseRows(genes));
  for (Index i = 0; i < spots; ++i) {
    sharer.set_spot(rna.row(i), counts, counts.entries(i));
    sharer.add_shares(std::vector<Real>(genes, 1e6), sums);
    sharer.count_parts(entries);
    sharer.add_parts(wanted, parts);
  }
  for (Index k = wanted.begin; k < wanted.end; ++k) {
    const auto part = [&](Index i, Index g, double least) {
      return plain_parts(rna.row(i), rates.row(g), dense(i, g), least)[k];
    };
    EXPECT_EQ(entries[k], parts[k - wanted.begin].offsets.back());
    EXPECT_TRUE(close(to_dense(parts[k - wanted.begin]),
                      tabulate(spots, genes, [&](Index i, Index g) { return part(i, g, 0.02); })));
    for (Index g = 0; g < genes; ++g) {
      double sum = 0;
      for (Index i = 0; i < spots; ++i) sum += part(i, g, 0);
      EXPECT_NEAR(sums[g * padded + k], 1e6 * sum, 5);
    }
  }
}

TEST(SpotSharer, MatchesThePlainVersion) {
  expect_as_plain(3, {0, 3});
  expect_as_plain(37, {0, 37});
  expect_as_plain(201, {50, 130});  // most counts then have no share of 2%
}

}  // namespace
}  // namespace spotwise::test

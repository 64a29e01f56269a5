#include "methods/details/cell_reader.hpp"

#include <algorithm>
#include <numeric>

#include "methods/fitted_weights.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using Doubles = std::vector<double>;

Doubles to_one(Doubles values) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
  return values;
}

/// The Dirichlet-multinomial, with that share of the cell's own RNA from `first` and the rest from each type in turn.
Doubles plain_likelihoods(const LabelTables& tables, std::span<const Real> counts, std::span<const Real> near,
                          Index first, double share) {
  const auto to_rna = [&](std::span<const Real> fractions) {
    Doubles rna(fractions.size());
    std::ranges::transform(fractions, tables.sizes, rna.begin(), std::multiplies());
    return to_one(rna);
  };
  const Doubles spilled = to_rna(near);
  const Doubles ambient = to_rna(tables.frequencies);
  const Table& shares = tables.shares;
  Doubles logs(shares.rows);
  for (Index g = 0; g < shares.columns; ++g) {
    double background = 1e-9;
    for (Index k = 0; k < shares.rows; ++k) background += (0.05 * spilled[k] + 0.03 * ambient[k]) * shares(k, g);
    for (Index k = 0; k < shares.rows; ++k) {
      const double a = 300 * (background + 0.92 * (share * shares(first, g) + (1 - share) * shares(k, g)));
      logs[k] += std::lgamma(a + counts[g]) - std::lgamma(a);
    }
  }
  return logs;
}

Table plain_signs(const LabelTables& tables, const Doubles& logs, std::span<const Real> fractions,
                  std::span<const Real> fitted, std::span<const Real> near) {
  const double foreign = tables.foreignness;
  return tabulate(tables.shares.rows, num_label_signs, [&](Index k, Index sign) {
    double logit = tables.labeller.bias.empty() ? 0 : tables.labeller.bias[k];
    for (Index j = 0; j < tables.labeller.weights.rows; ++j)
      logit += std::sqrt(fitted[j]) * tables.labeller.weights(j, k);
    return Doubles{(1 - foreign) * logit,
                   (1 - foreign) * std::log(near[k] + 0.05),
                   foreign * std::log(near[k] + 0.05),
                   foreign * -3 * std::log(1 - (logs[k] - std::ranges::max(logs)) / 3),
                   foreign * std::log(fractions[k] + 0.02),
                   foreign * fractions[k],
                   foreign * std::log(tables.frequencies[k] + 0.002)}[sign];
  });
}

Doubles plain_chances(const Table& signs) {
  Doubles odds;
  for (Index k = 0; k < signs.rows; ++k)
    odds.push_back(std::exp(std::inner_product(fitted::label.begin(), fitted::label.end(), signs.row(k).begin(), 0.0)));
  return to_one(odds);
}

/// Cell i is of type i, and every third has much of the next type. The odd ones' counts are broken, as by a slice's
/// correction. Cell 0 is empty, cell 1 has no neighbours, and the last few are deep.
struct Cells {
  static constexpr Index rows = 24;
  static constexpr Index genes = 90;

  Cells(Index types, bool with_labeller)
      : fractions(random_fractions(rows, types, 1)),
        fitted(random_fractions(rows, types, 2)),
        near(random_fractions(rows, types, 3)) {
    const Table levels = random_table(types, genes, 4, -6, 0);
    tables = {rows_to_one(tabulate(types, genes, [&](Index k, Index g) { return std::exp(levels(k, g)); })),
              random_table(1, types, 5, 50, 200).values,
              random_fractions(1, types, 6).values,
              {}};
    if (with_labeller) {
      tables.labeller = {random_table(types, types, 7), random_table(1, types, 8).values};
      tables.foreignness = 0.4F;
    }
    std::mt19937 random(9);
    counts = tabulate(rows, genes, [&](Index i, Index g) {
      const double share = tables.shares(i % types, g) + (i % 3 == 0 ? 0.5 * tables.shares((i + 1) % types, g) : 0);
      const int count = i == 0 ? 0 : std::poisson_distribution(share * (i < 20 ? 60 : 2000))(random);
      return count * (i % 2 == 0 ? 1 : 0.6 + 0.01 * static_cast<double>(g));
    });
    std::fill_n(&fractions(0, 0), types, NAN);
    std::fill_n(&fitted(0, 0), types, NAN);
    std::fill_n(&near(1, 0), types, 0);
  }

  LabelTables tables;
  Table counts, fractions, fitted, near;
};

void expect_as_plain(const Cells& cells, const std::vector<SmallIndex>& groups, bool with_near) {
  const LabelTables& tables = cells.tables;
  const Index types = tables.shares.rows;
  const SparseRows counts = to_sparse(cells.counts);
  const std::vector<Real> depths = row_totals(counts);
  Table signs(Cells::rows * types, num_label_signs);
  CellReader reader(tables, groups);
  const auto readings = reader.read({counts, depths, cells.fractions.values, cells.fitted.values,
                                     with_near ? cells.near.values : std::span<const Real>()},
                                    signs.values.data());
  for (Index i = 0; i < Cells::rows; ++i) {
    const CellReading& found = readings[i];
    const std::span<const Real> near = with_near && i != 1 ? cells.near.row(i) : tables.frequencies;
    const Table expected =
        plain_signs(tables, plain_likelihoods(tables, cells.counts.row(i), near, 0, 0),
                    i == 0 ? near : cells.fractions.row(i), i == 0 ? near : cells.fitted.row(i), near);
    EXPECT_TRUE(close(rows_in(signs, {i * types, (i + 1) * types}), expected, 0.02)) << i;
    const Doubles chances = i == 0 ? Doubles(near.begin(), near.end()) : plain_chances(expected);
    EXPECT_NEAR(chances[found.first], std::ranges::max(chances), 0.002) << i;
    EXPECT_NEAR(found.probability, chances[found.first], 0.002) << i;

    Doubles of_groups(types);
    for (std::size_t k = 0; k < groups.size(); ++k) of_groups[groups[k]] += chances[k];
    EXPECT_NEAR(of_groups[found.group], std::ranges::max(of_groups), 0.002) << i;
    EXPECT_NEAR(found.group_probability, of_groups[found.group], 0.002) << i;

    Doubles pairs = plain_likelihoods(tables, cells.counts.row(i), near, found.first, 0.75);
    const double alone = std::exchange(pairs[found.first], -HUGE_VAL);
    const double tolerance = 0.1 + 0.02 * std::abs(found.gain);
    EXPECT_NEAR(pairs[found.second], std::ranges::max(pairs), tolerance) << i;
    EXPECT_NEAR(found.gain, pairs[found.second] - alone, tolerance) << i;
  }
}

TEST(CellReader, MatchesThePlainVersion) {
  for_each_simd_width([] {
    expect_as_plain(Cells(5, true), {1, 0, 2, 0, 1}, true);
    expect_as_plain(Cells(16, true), {}, false);
    expect_as_plain(Cells(37, false), {}, true);
  });
}

TEST(CellReader, FindsAPairByHand) {
  // Two types with a gene each. Their parameters are 300 (0.92 share + 0.04).
  const LabelTables tables{tabulate(2, 2, std::equal_to()), {1, 1}, {0.5F, 0.5F}, {}};
  const SparseRows counts = to_sparse(tabulate(1, 2, [](Index, Index g) { return 2 - g; }));
  const std::vector<Real> depths{3};
  const std::vector<Real> fractions{0.67F, 0.33F};
  CellReader reader(tables, {});
  const CellReading found = reader.read({counts, depths, fractions, fractions, {}})[0];
  EXPECT_EQ(found.first, 0);
  EXPECT_EQ(found.second, 1);
  EXPECT_NEAR(found.gain, std::log(219.0 * 220 * 81 / (288 * 289 * 12)), 0.002);
}

}  // namespace
}  // namespace spotwise::test

#include "methods/nn/corrector.hpp"

#include "methods/nn/embed_spots.hpp"
#include "methods/nn/type_network.hpp"
#include "methods/small_model.hpp"

namespace spotwise::test {
namespace {

class CorrectorCase : public testing::Test {
 protected:
  static constexpr Index count = 300;
  static constexpr Index types = 3;
  static constexpr Index genes = 5;
  static constexpr Index units = 2;

  Model model = [] {
    Model made = small_model(types, genes);
    made.encoder = {{{random_table(genes, units, 1), {1, 1}}}, 30, {0.5, 1}, {2, 1}};
    return made;
  }();
  Layout layout{world(), count};
  Table counts = random_counts(count, genes, 2, 2);
  Table guess = random_fractions(count, types, 3);
  Table embedding = embed_spots(model.encoder, to_sparse(counts));
  Table residuals = serial_residuals();

  [[nodiscard]] FittedSpots own() const {
    return {layout, to_device("counts", to_sparse(rows_in(counts, layout.own()))),
            to_device("guess", rows_in(guess, layout.own()))};
  }

  [[nodiscard]] Table serial_residuals() const {
    const Calibration& fit = model.calibration;
    const Table shares = rows_to_one(
        product(tabulate(count, types, [&](Index i, Index k) { return guess(i, k) * fit.size[k]; }), fit.basis()));
    const Table usual = product(tabulate(1, types, [&](Index, Index k) { return fit.bulk[k]; }), fit.basis());
    return tabulate(count, genes, [&](Index i, Index g) {
      const double root = std::sqrt(row_sum(counts, i) * shares(i, g) + 0.375);
      return (std::sqrt(counts(i, g) + 0.375) - root) * (root + std::sqrt(0.375)) / std::sqrt(1 + 30 * usual(0, g)) /
             (row_sum(counts, i) + 3);
    });
  }

  static Table centred(const Table& table) {
    const Table means = product(Table(1, count, 1.F / count), table);
    return tabulate(count, table.columns, [&](Index i, Index j) { return table(i, j) - means(0, j); });
  }

  [[nodiscard]] Table serial_corrections(const Corrector& corrector) const {
    const Table of_genes = product(residuals, corrector.by_gene);
    const Table of_units = product(embedding, corrector.by_unit);
    return centred(tabulate(count, types, [&](Index i, Index k) { return of_genes(i, k) + of_units(i, k); }));
  }
};

TEST_F(CorrectorCase, EvidenceMatchesTheSerialVersionAndKeepsItsBias) {
  for_each_simd_width([&] {
    model.corrector = {random_table(genes, types, 4), random_table(units, types, 5), {3, 2, 1}};
    const Table corrections = serial_corrections(model.corrector);
    const Table expected = tabulate(count, evidence_width(types), [&](Index i, Index j) -> double {
      if (j < types) return guess(i, j) + corrections(i, j);
      return j == types ? row_sum(counts, i) : j <= 2 * types ? corrections(i, j - types - 1) : 0;
    });
    const FittedSpots spots = own();
    centre_corrector(model, spots);
    EXPECT_TRUE(close(to_host(make_evidence(model, spots)), rows_in(expected, layout.own()), 1e-4));
    const Matrix again = zero_matrix("again", layout.own_rows(), expected.columns);
    EvidenceMaker(model, layout.own_rows()).make(spots.counts, spots.guess, again);
    EXPECT_TRUE(close(to_host(again), rows_in(expected, layout.own()), 1e-4));
  });
}

// With fewer inputs than steps, conjugate gradients are exact.
TEST_F(CorrectorCase, ItsWeightsSolveTheRidgeRegression) {
  const Table truth = random_fractions(count, types, 6);
  const Corrector learned = learn_corrector(model, own(), to_device("truth", rows_in(truth, layout.own())));
  const Table corrections = serial_corrections(learned);
  const Table left =
      tabulate(count, types, [&](Index i, Index k) { return truth(i, k) - guess(i, k) - corrections(i, k); });
  const Table x = centred(residuals);
  double variance = 0;
  for (const Real value : x.values) variance += value * value / (count * genes);
  const auto scaled = [](const Table& table, double factor) {
    return tabulate(table.rows, table.columns, [&](Index i, Index j) { return factor * table(i, j); });
  };
  EXPECT_TRUE(close(scaled(product(transpose(x), left), 1 / (1.5 * variance * count)), learned.by_gene, 1e-3));
  EXPECT_TRUE(close(scaled(product(transpose(centred(embedding)), left), 4e3 / (1.5 * count)),
                    scaled(learned.by_unit, 1e3), 1e-2));
}

}  // namespace
}  // namespace spotwise::test

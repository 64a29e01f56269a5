#include <numeric>

#include "spotwise/calibrate/bulk_composition.hpp"
#include "spotwise/calibrate/calibrate.hpp"
#include "spotwise/calibrate/likelihood_kernels.hpp"
#include "spotwise/calibrate/spot_solver.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

double next_step(double ratio, double last) { return std::pow(std::clamp(ratio, 1e-3, 1e3), 1.5) * std::sqrt(last); }

/// Sizes that leave a remainder in every blocked loop.
class Likelihood : public testing::Test {
 protected:
  static constexpr Index spots = 37;
  static constexpr Index types = 15;
  static constexpr Index genes = 208;

  Table counts = random_counts(spots, genes, 1, 1.5);
  Table abundance = random_table(spots, types, 2, 1, 40);
  Table basis = random_fractions(types, genes, 3);
  Table theta = random_table(1, genes, 4, 2, 20);

  [[nodiscard]] DenseFit on_device() const {
    return {to_device("counts", counts), to_device("abundance", abundance),
            to_device("momentum", Table(spots, types, 1)), to_device("basis", basis), to_device("theta", theta.values)};
  }
  /// A function of each count, its mean and its gene's theta.
  [[nodiscard]] Table each(const std::function<double(double, double, double)>& term) const {
    const Table mean = product(abundance, basis);
    return tabulate(spots, genes, [&](Index i, Index g) { return term(counts(i, g), mean(i, g) + 1e-6, theta(0, g)); });
  }
  [[nodiscard]] Table up() const {
    return each([](double y, double mu, double) { return y / mu; });
  }
  [[nodiscard]] Table down() const {
    return each([](double y, double mu, double t) { return (y + t) / (mu + t); });
  }
};

TEST_F(Likelihood, AbundanceStepsMatchTheSerialVersion) {
  const Table start = abundance;
  Table last(spots, types, 1);
  for (int step = 0; step < 3; ++step) {
    const Table above = product(up(), transpose(basis));
    const Table below = product(down(), transpose(basis));
    last = tabulate(spots, types, [&](Index i, Index k) { return next_step(above(i, k) / below(i, k), last(i, k)); });
    abundance = tabulate(spots, types, [&](Index i, Index k) { return abundance(i, k) * last(i, k); });
  }
  const Table expected = std::exchange(abundance, start);
  for_each_simd_width([&] {
    const DenseFit fit = on_device();
    update_abundance(fit, 3);
    EXPECT_TRUE(close(to_host(fit.abundance), expected));
  });
}

TEST_F(Likelihood, BlockSumsMatchTheSerialVersions) {
  const Table excess =
      each([](double y, double mu, double) { return ((y - mu) * (y - mu) - mu) / std::pow(mu + 1, 2); });
  const Table scale = each([](double, double mu, double) { return std::pow(mu / (mu + 1), 2); });
  for_each_simd_width([&] {
    const Matrix slopes("slopes", 2, 2 * types * genes);
    const Matrix dispersion("dispersion", 2, 2 * genes);
    sum_slopes(on_device(), 20, slopes);
    sum_dispersion(on_device(), 20, dispersion);
    for (const Index block : {0, 1}) {
      const Range rows = fixed_piece({0, spots}, 20, block);
      const auto half = [&](const Matrix& sums, Index which) {
        return to_host(slice_columns(slice_rows(sums, {block, block + 1}), even_part(num_columns(sums), 2, which)))
            .values;
      };
      const Table weights = transpose(rows_in(abundance, rows));
      EXPECT_TRUE(close(half(slopes, 0), product(weights, rows_in(up(), rows))));
      EXPECT_TRUE(close(half(slopes, 1), product(weights, rows_in(down(), rows))));
      EXPECT_TRUE(close(half(dispersion, 0), product(Table(1, rows.size(), 1), rows_in(excess, rows))));
      EXPECT_TRUE(close(half(dispersion, 1), product(Table(1, rows.size(), 1), rows_in(scale, rows))));
    }
  });
}

TEST_F(Likelihood, SlopesAreTheNegativeBinomialsByFiniteDifferences) {
  const Matrix sums("slopes", 1, 2 * types * genes);
  sum_slopes(on_device(), spots, sums);
  const Table slopes = to_host(sums);
  const Table mean = product(abundance, basis);
  for (Index entry = 0; entry < types * genes; entry += 97) {
    const auto [k, g] = std::div(entry, genes);
    const auto log_likelihood = [&, k = k, g = g](double shift) {
      double sum = 0;
      for (Index i = 0; i < spots; ++i) {
        const double mu = mean(i, g) + shift * abundance(i, k);
        sum += counts(i, g) * std::log(mu) - (counts(i, g) + theta(0, g)) * std::log(mu + theta(0, g));
      }
      return sum;
    };
    EXPECT_NEAR(slopes(0, entry) - slopes(0, types * genes + entry),
                (log_likelihood(1e-6) - log_likelihood(-1e-6)) / 2e-6, 0.01);
  }
}

/// The fractions, then the divergence.
std::vector<double> solve_serially(const Calibration& fit, std::span<const Real> counts, int steps) {
  const Table basis = fit.basis();
  const double depth = std::accumulate(counts.begin(), counts.end(), 0.0);
  const std::vector<double> shares = mix_profiles(fit.bulk, basis);
  std::vector<Real> a = fit.bulk;
  for (Real& value : a) value *= static_cast<Real>(std::max(depth, 1.0));
  const auto weight = [&](Index g) {
    return fit.theta[g] / (fit.theta[g] + std::exp2(std::round(2 * std::log2(depth)) / 2) * shares[g]);
  };
  std::vector<double> last(a.size(), 1);
  for (int step = 0; depth > 0 && step < steps; ++step) {
    const std::vector<double> mean = mix_profiles(a, basis);
    for (Index k = 0; k < basis.rows; ++k) {
      double above = 3 * fit.bulk[k] * row_sum(basis, k) / a[k];
      double below = 3 * row_sum(basis, k) / depth;
      for (Index g = 0; g < basis.columns; ++g) {
        above += weight(g) * counts[g] * basis(k, g) / (mean[g] + 1e-6);
        below += weight(g) * basis(k, g);
      }
      last[k] = next_step(above / below, last[k]);
      a[k] = static_cast<Real>(std::max(1e-8, a[k] * last[k]));
    }
  }
  std::vector<double> cells(a.size());
  std::transform(a.begin(), a.end(), fit.size.begin(), cells.begin(), std::divides());
  const double total = std::accumulate(cells.begin(), cells.end(), 0.0);
  for (Index k = 0; k < basis.rows; ++k)
    cells[k] = cells[k] / total - fit.doubt[k] * std::min<double>(cells[k] / total, fit.reach[k]);
  const double kept = std::accumulate(cells.begin(), cells.end(), 0.0);
  for (double& value : cells) value /= kept;

  const std::vector<double> mean = mix_profiles(a, basis);
  double observed = 0;
  double expected = 0;
  for (Index g = 0; g < basis.columns; ++g) {
    observed += weight(g) * counts[g];
    expected += weight(g) * mean[g];
  }
  double divergence = 0;
  for (Index g = 0; g < basis.columns; ++g) {
    if (counts[g] > 0)
      divergence += weight(g) * counts[g] / observed * std::log(counts[g] / (mean[g] * observed / expected));
  }
  cells.push_back(divergence);
  return cells;
}

TEST_F(Likelihood, TheSparseSolveMatchesTheSerialVersionAtEveryLength) {
  // From no genes to all of them.
  const Table rows =
      tabulate(genes + 1, genes, [&](Index i, Index g) { return g * 5 % genes < i ? 1 + counts(i % spots, g) : 0; });
  const SparseRows sparse = to_sparse(rows);
  for (const Index kinds : {2, 15, 35}) {
    Calibration fit;
    fit.profiles = random_fractions(kinds, genes, 5);
    fit.platform = random_table(1, genes, 6, 0.5, 2).values;
    fit.theta = theta.values;
    fit.size = random_table(1, kinds, 7, 10, 30).values;
    fit.bulk = random_fractions(1, kinds, 8).values;
    fit.doubt = random_table(1, kinds, 9, 0, 0.9).values;
    fit.reach = random_fractions(1, kinds, 10).values;
    Table expected(rows.rows, kinds);
    std::vector<Real> divergences;
    for (Index i = 0; i < rows.rows; ++i) {
      const std::vector<double> solved = solve_serially(fit, rows.row(i), 8);
      std::copy_n(solved.begin(), kinds, &expected(i, 0));
      divergences.push_back(i == 0 ? NAN : static_cast<Real>(solved.back()));
    }
    for_each_simd_width([&] {
      const SpotSolver::Solved solved = SpotSolver(fit, 8).solve(sparse);
      EXPECT_TRUE(close(solved.fractions, expected));
      EXPECT_THAT(solved.divergences, testing::Pointwise(testing::NanSensitiveFloatNear(1e-3), divergences));
    });
  }
}

/// Each of three types has a third of the genes as markers.
Table marked_profiles() {
  const Table noise = random_table(3, 90, 9, 0.5, 1.5);
  const Table raw = tabulate(3, 90, [&](Index k, Index g) { return noise(k, g) * (g % 3 == k ? 20 : 1); });
  return tabulate(3, 90, [&](Index k, Index g) { return raw(k, g) / row_sum(raw, k); });
}

TEST(BulkComposition, EndsWhereItsLossIsFlatAndIgnoresAFewWildGenes) {
  const Table profiles = marked_profiles();
  std::vector<double> totals = mix_profiles({6e5, 3e5, 1e5}, profiles);
  totals[2] *= 1000;
  const std::vector<Real> found = bulk_composition(totals, profiles);
  EXPECT_THAT(found, testing::Pointwise(testing::FloatNear(0.015), {0.6, 0.3, 0.1}));

  const auto residuals = [&](const std::vector<Real>& shares) {
    std::vector<double> values = mix_profiles(shares, profiles);
    for (Index g = 0; g < 90; ++g) values[g] = std::log((totals[g] + 0.5) / values[g]);
    return values;
  };
  const auto slope = [&](const std::vector<Real>& at, Index k) {
    const double centre = median(residuals(at));
    double difference = 0;
    for (const Real step : {0.001F, -0.001F}) {
      std::vector<Real> shares = at;
      shares[k] *= std::exp(step);
      const Real total = shares[0] + shares[1] + shares[2];
      for (Real& share : shares) share /= total;
      for (const double r : residuals(shares)) {
        const double size = std::abs(r - centre);
        difference += (size < 1 ? size * size / 2 : size - 0.5) / (2 * step);
      }
    }
    return difference + 2 * 0.2 * (std::log(at[k]) - std::log(at[0] * at[1] * at[2]) / 3);
  };
  for (const Index k : {0, 2}) EXPECT_LT(std::abs(slope(found, k)), 0.01 * std::abs(slope({0.33, 0.33, 0.34}, k)));
}

TEST(Calibrate, RecoversThePlatformAndTheFractionsAlikeOnAnyRanks) {
  const Table profiles = marked_profiles();
  const Table truth = random_fractions(300, 3, 10);
  const Table efficiency = random_table(1, 90, 11, -1, 1);
  const Table mixed = product(truth, profiles);
  const Table counts =
      tabulate(300, 90, [&](Index i, Index g) { return std::round(3000 * mixed(i, g) * std::exp(efficiency(0, g))); });
  const Cells cells{{"a", "b", "c"}, {1, 1, 1}, {50, 50, 50}, profiles, to_sparse(profiles), {0, 1, 2, 3}};
  const auto fit_on = [&](const Communicator& comm) {
    const Layout spots(comm, 300, 32);
    return calibrate(cells, spots, to_sparse(rows_in(counts, spots.own())), 100, [](Index, Index) {});
  };
  const Calibration fit = fit_on(world());
  EXPECT_TRUE(close(SpotSolver(fit, 20).solve(to_sparse(counts)).fractions, truth, 0.06));
  EXPECT_EQ(fit.basis().values, fit_on(Communicator::self()).basis().values);
  const std::vector<Real>& platform = fit.platform;
  for (Index g = 0; g < 90; ++g)
    EXPECT_NEAR(std::log(platform[g] / platform[0]), efficiency(0, g) - efficiency(0, 0), 0.25);
}

}  // namespace
}  // namespace spotwise::test

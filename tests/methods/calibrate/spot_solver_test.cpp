#include "methods/calibrate/spot_solver.hpp"

#include <numeric>

#include "methods/calibrate/profiles.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

double next_step(double ratio, double last) { return std::pow(std::clamp(ratio, 1e-3, 1e3), 1.5) * std::sqrt(last); }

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
    cells[k] = cells[k] / total - fit.trim[k] * std::min<double>(cells[k] / total, fit.trim_limit[k]);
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

TEST(SpotSolver, MatchesTheSerialVersionAtEveryLength) {
  constexpr Index spots = 37;
  constexpr Index genes = 403;  // so that each form of the basis is read in several runs
  const Table counts = random_counts(spots, genes, 1, 1.5);
  // From no genes to all of them, and every length of the short ones.
  const auto length = [](Index i) { return i < 48 ? i : 48 + 15 * (i - 48); };
  const Table rows =
      tabulate(73, genes, [&](Index i, Index g) { return g * 5 % genes < length(i) ? 1 + counts(i % spots, g) : 0; });
  const SparseRows sparse = to_sparse(rows);
  for (const Index kinds : {2, 15, 35}) {
    Calibration fit;
    fit.profiles = random_fractions(kinds, genes, 5);
    fit.platform = random_table(1, genes, 6, 0.5, 2).values;
    fit.theta = random_table(1, genes, 4, 2, 20).values;
    fit.size = random_table(1, kinds, 7, 10, 30).values;
    fit.bulk = random_fractions(1, kinds, 8).values;
    fit.trim = random_table(1, kinds, 9, 0, 0.9).values;
    fit.trim_limit = random_fractions(1, kinds, 10).values;
    Table expected(rows.rows, kinds);
    std::vector<Real> divergences;
    for (Index i = 0; i < rows.rows; ++i) {
      const std::vector<double> solved = solve_serially(fit, rows.row(i), 8);
      std::copy_n(solved.begin(), kinds, &expected(i, 0));
      divergences.push_back(i == 0 ? NAN : static_cast<Real>(solved.back()));
    }
    for_each_simd_width([&] {
      const SpotSolver::Solved solved = SpotSolver(fit, 8).solve(borrow(sparse));
      EXPECT_TRUE(close(to_host(solved.fractions), expected));
      EXPECT_THAT(to_host(solved.divergences), testing::Pointwise(testing::NanSensitiveFloatNear(1e-3), divergences));
      // With other spots beside them.
      const Range later{3, rows.rows};
      EXPECT_EQ(to_host(SpotSolver(fit, 8).solve(slice_rows(borrow(sparse), later)).fractions).values,
                to_host(slice_rows(solved.fractions, later)).values);
    });
  }
}

}  // namespace
}  // namespace spotwise::test

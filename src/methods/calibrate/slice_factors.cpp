#include "methods/calibrate/slice_factors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace spotwise {
namespace {

constexpr double first_variance = 0.1;  ///< Of the efficiencies, until it is estimated.
constexpr Index steps_per_variance = 10;
constexpr double prior_counts = 0.5;     ///< Damps the steps of a type with hardly any counts.
constexpr double over_relaxation = 1.5;  ///< The power of each multiplicative step.
constexpr double least_efficiency = 0.2;
constexpr double most_efficiency = 5.0;

/// The variance of the efficiencies, by moments. The weights come from the last estimate.
double efficiency_variance(std::span<const double> observed, const std::vector<double>& expected, double last) {
  double excess = 0;
  double scale = 1e-30;
  for (std::size_t g = 0; g < expected.size(); ++g) {
    const double weight = expected[g] > 0 ? std::pow(1 + last * expected[g], -2) : 0;
    excess += weight * (std::pow(observed[g] - expected[g], 2) - expected[g]);
    scale += weight * expected[g] * expected[g];
  }
  return std::max(0.0, excess / scale);
}

}  // namespace

Table split_among_types(const std::vector<double>& gene_totals, const ReferenceProfiles& reference,
                        const MixedModelOptions& options) {
  DoubleTable sums(1, std::ssize(gene_totals));
  sums.values = gene_totals;
  const auto [profiles, bulk, platform_sd] = MixedModel(reference, options).fit(sums);
  const std::vector<double> mixture = mix_profiles(bulk, profiles);
  const double total = std::accumulate(gene_totals.begin(), gene_totals.end(), 1e-30);
  Table pooled = profiles;
  for (Index k = 0; k < pooled.rows; ++k) {
    for (Index g = 0; g < pooled.columns; ++g)
      pooled(k, g) *= static_cast<Real>(bulk[k] / mixture[g] * gene_totals[g] / total);
  }
  return pooled;
}

std::vector<Real> slice_efficiencies(std::span<const double> gene_totals, const Table& pooled) {
  constexpr Index steps = 60;
  const Index genes = pooled.columns;
  const double depth = std::accumulate(gene_totals.begin(), gene_totals.end(), 1e-9);
  std::vector<Real> amounts(pooled.rows, static_cast<Real>(depth));
  std::vector<double> expected = mix_profiles(amounts, pooled);
  std::vector<double> up(genes);
  std::vector<double> down(genes);
  double variance = first_variance;
  // Under a negative binomial, common genes count no more than the rest, so their efficiencies average out.
  for (Index step = 1; step <= steps; ++step) {
    for (Index g = 0; g < genes; ++g) {
      down[g] = 1 / (1 + variance * expected[g]);
      up[g] = expected[g] > 0 ? down[g] * gene_totals[g] / expected[g] : 0;
    }
    for (Index k = 0; k < pooled.rows; ++k) {
      const double above = std::transform_reduce(up.begin(), up.end(), pooled.row(k).begin(), prior_counts / depth);
      const double below = std::transform_reduce(down.begin(), down.end(), pooled.row(k).begin(), prior_counts / depth);
      amounts[k] *= static_cast<Real>(std::pow(above / below, over_relaxation));
    }
    expected = mix_profiles(amounts, pooled);
    if (step % steps_per_variance == 0) variance = efficiency_variance(gene_totals, expected, variance);
  }
  std::vector<Real> efficiencies(genes);
  for (Index g = 0; g < genes; ++g) {
    const double shrunk = (1 + variance * gene_totals[g]) / (1 + variance * expected[g]);
    efficiencies[g] = static_cast<Real>(std::clamp(shrunk, least_efficiency, most_efficiency));
  }
  return efficiencies;
}

}  // namespace spotwise

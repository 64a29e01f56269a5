#include "spotwise/calibrate/bulk_composition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "spotwise/core/adam.hpp"

namespace spotwise {
namespace {

std::vector<Real> softmax(std::vector<Real> logits) {
  for (Real& value : logits) value = std::exp(value);
  const Real total = std::accumulate(logits.begin(), logits.end(), Real{0});
  for (Real& value : logits) value /= total;
  return logits;
}

}  // namespace

Table with_ambient(const Table& shares) {
  constexpr double ambient = 0.05;
  const std::vector<double> sums = mix_profiles(std::vector<Real>(shares.rows, 1), shares);
  Table blended = shares;
  for (Index k = 0; k < shares.rows; ++k) {
    for (Index g = 0; g < shares.columns; ++g) {
      blended(k, g) =
          static_cast<Real>((1 - ambient) * shares(k, g) + ambient * sums[g] / static_cast<double>(shares.rows));
    }
  }
  return blended;
}

std::vector<double> mix_profiles(const std::vector<Real>& weights, const Table& profiles) {
  std::vector<double> mixture(profiles.columns);
  for (Index k = 0; k < profiles.rows; ++k) {
    for (Index g = 0; g < profiles.columns; ++g) mixture[g] += weights[k] * profiles(k, g);
  }
  return mixture;
}

std::vector<Real> bulk_composition(const std::vector<double>& gene_totals, const Table& profiles) {
  constexpr Index steps = 150;
  constexpr double rate = 0.1;
  constexpr double ridge = 0.2;  // towards equal shares, for types that the genes cannot tell apart
  const Index types = profiles.rows;
  const Index genes = profiles.columns;
  std::vector<Real> logits(types);
  std::vector<Real> mean(types);
  std::vector<Real> mean_square(types);
  std::vector<double> residual(genes);
  std::vector<double> slope(genes);  // of the loss, by the mixture

  for (Index step = 1; step <= steps; ++step) {
    const std::vector<Real> shares = softmax(logits);
    const std::vector<double> mixture = mix_profiles(shares, profiles);
    for (Index g = 0; g < genes; ++g) residual[g] = std::log((gene_totals[g] + 0.5) / mixture[g]);
    const double centre = median(residual);
    for (Index g = 0; g < genes; ++g) slope[g] = -std::clamp(residual[g] - centre, -1.0, 1.0) / mixture[g];
    const double average = std::inner_product(slope.begin(), slope.end(), mixture.begin(), 0.0);
    const AdamStep adam(rate, step);
    for (Index k = 0; k < types; ++k) {
      const double by_share = std::inner_product(slope.begin(), slope.end(), profiles.row(k).begin(), 0.0);
      const double gradient = (shares[k] * (by_share - average) + 2 * ridge * logits[k]) / static_cast<double>(genes);
      adam(static_cast<Real>(gradient), mean[k], mean_square[k], logits[k]);
    }
  }
  return softmax(logits);
}

}  // namespace spotwise

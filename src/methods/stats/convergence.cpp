#include "methods/stats/convergence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace spotwise {

Mixing measure_mixing(const DoubleTable& chains, double resolution) {
  DoubleTable halves(2 * chains.rows, chains.columns / 2);  // each less its mean
  const auto length = static_cast<double>(halves.columns);
  const auto count = static_cast<double>(halves.rows);
  std::vector<double> means;
  for (Index h = 0; h < halves.rows; ++h) {
    const auto draws = chains.row(h / 2).subspan(h % 2 * halves.columns, halves.columns);
    const double mean = means.emplace_back(std::accumulate(draws.begin(), draws.end(), 0.0) / length);
    std::ranges::transform(draws, &halves(h, 0), [&](double draw) { return draw - mean; });
  }
  const auto covariance = [&](Index lag) {
    double sum = 0;
    for (Index h = 0; h < halves.rows; ++h) {
      sum += std::transform_reduce(halves.row(h).begin() + lag, halves.row(h).end(), halves.row(h).begin(), 0.0);
    }
    return sum / count / (length - 1);
  };

  const double centre = std::accumulate(means.begin(), means.end(), 0.0) / count;
  double between = 0;
  for (const double mean : means) between += (mean - centre) * (mean - centre) / (count - 1);
  const double within = covariance(0);
  const double floor = resolution * resolution;
  const double pooled = (1 - 1 / length) * within + between + floor;

  // Geyer's rule: add autocorrelations in pairs, for as long as the pairs are positive and falling.
  const auto correlation = [&](Index lag) {
    return lag == 0 ? 1 : (between + covariance(lag) - within / length) / pooled;
  };
  double autocorrelation_time = -1;
  double pair = 2;
  for (Index lag = 0; lag + 1 < halves.columns; lag += 2) {
    pair = std::min(pair, correlation(lag) + correlation(lag + 1));
    if (pair <= 0) break;
    autocorrelation_time += 2 * pair;
  }
  return {std::sqrt(pooled / (within + floor)), count * length / std::max(1.0, autocorrelation_time)};
}

}  // namespace spotwise

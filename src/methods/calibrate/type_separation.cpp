#include "methods/calibrate/type_separation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace spotwise {
namespace {

/// Below this Fisher information, the standard error of two types' split is over 0.2.
constexpr int least_information = 25;

}  // namespace

std::vector<TypePair> find_confusable_types(const Calibration& calibration, double depth) {
  const Table basis = calibration.basis();
  std::vector<double> totals(basis.rows);
  for (Index k = 0; k < basis.rows; ++k) totals[k] = std::accumulate(basis.row(k).begin(), basis.row(k).end(), 0.0);
  std::vector<TypePair> pairs;
  for (Index k = 0; k < basis.rows; ++k) {
    for (Index l = k + 1; l < basis.rows; ++l) {
      double information = 1e-12;  // Fisher's, of an even mixture
      for (Index g = 0; g < basis.columns; ++g) {
        const double one = depth * basis(k, g) / totals[k];
        const double other = depth * basis(l, g) / totals[l];
        const double mean = (one + other) / 2;
        if (mean > 0) information += (one - other) * (one - other) / (mean + calibration.excess[g] * mean * mean);
      }
      if (information < least_information) pairs.push_back({k, l, 1 / std::sqrt(information)});
    }
  }
  std::stable_sort(pairs.begin(), pairs.end(), [](const TypePair& a, const TypePair& b) { return a.error > b.error; });
  return pairs;
}

std::vector<Index> find_markers(const Calibration& calibration, Index type, Index count) {
  const Table& prior = calibration.prior;
  std::vector<double> scores(prior.columns);
  for (Index g = 0; g < prior.columns; ++g) {
    Real rival = 0;
    for (Index k = 0; k < prior.rows; ++k) rival = std::max(rival, k == type ? 0 : prior(k, g));
    scores[g] = std::sqrt(prior(type, g) * calibration.platform[g]) * std::log(prior(type, g) / rival);
  }
  return highest_first(scores, count);
}

}  // namespace spotwise

#include "methods/details/label_signs.hpp"

#include <algorithm>
#include <cmath>

#include "methods/calibrate/profiles.hpp"

namespace spotwise {
namespace {

/// The variance of the genes' log levels against the reference's at which the platform counts as half foreign.
constexpr double half_foreign_variance = 0.2;

Real measure_foreignness(const Calibration& calibration, const Table& shares, const std::vector<Real>& frequencies) {
  const std::vector<double> levels = mix_profiles(frequencies, shares);
  double mean = 0;
  double mean_square = 0;
  for (Index g = 0; g < shares.columns; ++g) {
    if (levels[g] == 0) continue;
    double shift = 0;
    for (Index k = 0; k < shares.rows; ++k)
      shift += frequencies[k] * std::log((shares(k, g) + 1e-30) / calibration.prior(k, g));
    mean += levels[g] * shift;
    mean_square += levels[g] * shift * shift;
  }
  const double variance = std::max(0.0, mean_square - mean * mean);
  return static_cast<Real>(variance / (variance + half_foreign_variance));
}

}  // namespace

LabelTables tabulate_labels(const Model& model, std::vector<Real> frequencies) {
  const Calibration& calibration = model.calibration;
  LabelTables tables{rows_to_one(calibration.basis()), calibration.counts_per_cell(), std::move(frequencies), {}};
  if (std::ranges::any_of(model.labeller.weights.values, [](Real weight) { return weight != 0; })) {
    tables.labeller = model.labeller;
    tables.foreignness = measure_foreignness(calibration, tables.shares, tables.frequencies);
  }
  return tables;
}

}  // namespace spotwise

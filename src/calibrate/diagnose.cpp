#include "spotwise/calibrate/diagnose.hpp"

#include <algorithm>
#include <numeric>

#include "spotwise/calibrate/bulk_composition.hpp"
#include "spotwise/calibrate/spot_solver.hpp"
#include "spotwise/core/random.hpp"

namespace spotwise {
namespace {

std::vector<SmallIndex> best_first(const std::vector<double>& scores) {
  std::vector<SmallIndex> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](SmallIndex a, SmallIndex b) { return scores[a] > scores[b]; });
  return order;
}

}  // namespace

double reference_gain(const Calibration& calibration, const SparseRows& spots, std::uint64_t seed) {
  constexpr Index shuffles = 3;
  constexpr Index like_genes = 20;
  const Index genes = spots.num_columns;
  const std::vector<Real> depths = row_totals(spots);
  const double total = std::accumulate(depths.begin(), depths.end(), 0.0) + 0.5 * static_cast<double>(genes);
  std::vector<double> shares(genes, 0.5 / total);
  for (std::size_t e = 0; e < spots.values.size(); ++e) shares[spots.columns[e]] += spots.values[e] / total;
  const std::vector<double> mixture = mix_profiles(calibration.bulk, calibration.prior);

  // Gene g has the tissue's own mean share, and varies between the types as gene source[g] does in the reference.
  const auto deviance = [&](const std::vector<SmallIndex>& source, Index steps) {
    Calibration trial = calibration;
    trial.theta.assign(genes, 10);
    for (Index g = 0; g < genes; ++g) {
      trial.platform[g] = static_cast<Real>(shares[g] / mixture[source[g]]);
      for (Index k = 0; k < trial.prior.rows; ++k) trial.profiles(k, g) = calibration.prior(k, source[g]);
    }
    const std::vector<Real> divergences = SpotSolver(trial, steps, 0).solve(spots).divergences;
    double sum = 0;
    for (std::size_t i = 0; i < depths.size(); ++i) sum += depths[i] > 0 ? depths[i] * divergences[i] : 0;
    return sum;
  };
  std::vector<SmallIndex> source(genes);
  std::iota(source.begin(), source.end(), 0);
  const double without_types = deviance(source, 0);
  const double gain = without_types - deviance(source, 20);

  const std::vector<SmallIndex> by_share = best_first(shares);
  double chance_gain = 0;
  for (Index turn = 0; turn < shuffles; ++turn) {
    for_each_piece({0, genes}, like_genes, [&](Range block) {
      const Shuffle shuffle(block.size(), Random(seed, Purpose::report, turn * genes + block.begin));
      for (Index i = 0; i < block.size(); ++i) source[by_share[block.begin + i]] = by_share[block.begin + shuffle(i)];
    });
    chance_gain += (without_types - deviance(source, 20)) / shuffles;
  }
  return gain / chance_gain;
}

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
      if (information < 25) pairs.push_back({k, l, 1 / std::sqrt(information)});
    }
  }
  std::stable_sort(pairs.begin(), pairs.end(), [](const TypePair& a, const TypePair& b) { return a.error > b.error; });
  return pairs;
}

std::vector<SmallIndex> find_markers(const Calibration& calibration, Index type, Index count) {
  const Table& prior = calibration.prior;
  std::vector<double> scores(prior.columns);
  for (Index g = 0; g < prior.columns; ++g) {
    Real rival = 0;
    for (Index k = 0; k < prior.rows; ++k) rival = std::max(rival, k == type ? 0 : prior(k, g));
    scores[g] = std::sqrt(prior(type, g) * calibration.platform[g]) * std::log(prior(type, g) / rival);
  }
  std::vector<SmallIndex> markers = best_first(scores);
  markers.resize(std::min(count, std::ssize(markers)));
  return markers;
}

}  // namespace spotwise

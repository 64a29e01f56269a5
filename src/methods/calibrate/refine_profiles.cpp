#include "methods/calibrate/refine_profiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/kept_entries.hpp"
#include "base/linalg/eigen_products.hpp"
#include "base/parallel/exact_sums.hpp"

namespace spotwise {
namespace {

/// A spot speaks for a type by how far that type's share of it passes this. Small shares are mostly error.
constexpr Real least_share = 0.15F;
constexpr double excess_variance = 0.3;  ///< Of a spot's counts beyond Poisson, over their squared mean.
/// However many counts the tissue has, they show a type's level only this well, as its states blur it.
constexpr double state_variance = 0.3 * 0.3;
constexpr Index depth_levels = 48;
constexpr double levels_per_octave = 2;
constexpr Index spots_at_once = 24;
constexpr double units = 0x1p16;

/// Weights of the genes in a spot, tabulated by its depth.
struct Weights {
  Table by_gene;   ///< Levels × genes.
  Table exposure;  ///< Levels × types: weights · basis.

  Weights(const Calibration& calibration, const Table& basis)
      : by_gene(depth_levels, basis.columns), exposure(depth_levels, basis.rows) {
    const std::vector<double> shares = mix_profiles(calibration.bulk, basis);
    for (Index level = 0; level < depth_levels; ++level) {
      const double depth = std::exp2(static_cast<double>(level) / levels_per_octave);
      for (Index g = 0; g < basis.columns; ++g)
        by_gene(level, g) = static_cast<Real>(1 / (1 + excess_variance * depth * shares[g]));
    }
    as_matrix(exposure) = product(to_matrix(by_gene), to_matrix(basis).transpose()).cast<Real>();
  }

  static Index level_of(Real depth) {
    return std::clamp<Index>(std::lround(levels_per_octave * std::log2(depth + 1)), 0, depth_levels - 1);
  }
};

struct Tallies {
  ExactSums counts;   ///< Types × genes: the weighted counts that each type is given.
  ExactSums amounts;  ///< Levels × types: the abundances that they came with, for one count of the type's profile.
};

/// Types × spots.
Eigen::MatrixXf find_abundances(const Calibration& calibration, const Table& fractions, Range rows) {
  Eigen::MatrixXf abundances(fractions.columns, rows.size());
  for (Index i = 0; i < rows.size(); ++i)
    std::ranges::transform(fractions.row(rows.begin + i), calibration.size, &abundances(0, i), std::multiplies());
  return abundances;
}

void tally(const Calibration& calibration, const Table& basis, const std::vector<Real>& yields, const Weights& weights,
           const SparseRows& spots, const Table& fractions, Range rows, Tallies& sums) {
  const Eigen::MatrixXf abundances = find_abundances(calibration, fractions, rows);
  const Eigen::MatrixXf fitted =
      product(Eigen::Map<const Eigen::MatrixXf>(basis.values.data(), basis.columns, basis.rows), abundances);
  std::vector<Real> ratios;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const Range entries = spots.entries(i);
    const auto genes = std::span(spots.columns).subspan(entries.begin, entries.size());
    const auto counts = std::span(spots.values).subspan(entries.begin, entries.size());
    const std::span abundance(&abundances(0, i - rows.begin), basis.rows);
    const Real* means = &fitted(0, i - rows.begin);
    const Real all = std::accumulate(abundance.begin(), abundance.end(), Real{0});
    const Index level = Weights::level_of(static_cast<Real>(sum_entries(counts)));
    ratios.resize(genes.size());
    for (std::size_t j = 0; j < genes.size(); ++j) ratios[j] = counts[j] * weights.by_gene(level, genes[j]);
    const auto weighted = static_cast<Real>(sum_entries(ratios));
    for (std::size_t j = 0; j < genes.size(); ++j) ratios[j] /= means[genes[j]] + 1e-30F;
    const Real scale =
        weighted / std::inner_product(abundance.begin(), abundance.end(), weights.exposure.row(level).begin(), 1e-30F);
    for (Index k = 0; k < basis.rows; ++k) {
      const Real say = (abundance[k] / all - least_share) * abundance[k];
      if (!(say > 0)) continue;
      sums.amounts.add_rounded(level, k, say * scale * yields[k]);
      const Real* profile = basis.row(k).data();
      sums.counts.add_sparse(k, genes, [&](std::size_t j) { return say * profile[genes[j]] * ratios[j]; });
    }
  }
}

}  // namespace

Table refine_profiles(const Communicator& comm, const Table& start, const ReferenceProfiles& reference,
                      const DoubleTable& sameness, const Calibration& calibration, const SparseRows& spots,
                      const Table& fractions) {
  const Table basis = calibration.basis();
  const Weights weights(calibration, basis);
  const std::vector<Real> yields = row_totals(basis);
  std::vector parts(host_threads(), Tallies{{basis.rows, basis.columns, units}, {depth_levels, basis.rows, units}});
  run_host_tasks(host_threads(), [&](Index task) {
    for_each_piece(even_part(spots.rows(), host_threads(), task), spots_at_once, [&](Range rows) {
      tally(calibration, basis, yields, weights, spots, fractions, rows, parts[task]);
    });
  });
  auto& [counts, amounts] = parts[0];
  for (const Tallies& part : std::span(parts).subspan(1)) {
    counts += part.counts;
    amounts += part.amounts;
  }
  counts.add_up(comm);
  amounts.add_up(comm);

  // Types that are one learn from each other's spots, or each would grow into the states that it was dealt by
  // chance.
  const Eigen::MatrixXd exposure = to_matrix(sameness) * to_matrix(basis).rowwise().sum().cwiseInverse().asDiagonal() *
                                   to_matrix(amounts.table()).transpose() * to_matrix(weights.by_gene);
  const Eigen::MatrixXd seen = product(to_matrix(sameness), to_matrix(counts.table()));
  Table refined = start;
  for (Index k = 0; k < start.rows; ++k) {
    for (Index g = 0; g < start.columns; ++g) {
      const double expected = exposure(k, g) * start(k, g) * calibration.platform[g];
      const double weight = reference.variance(k, g) / (1 + state_variance * expected);
      refined(k, g) *= static_cast<Real>((1 + weight * seen(k, g)) / (1 + weight * expected));
    }
  }
  return refined;
}

}  // namespace spotwise

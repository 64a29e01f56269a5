#include <cmath>

#include "base/linalg/row_primitives.hpp"
#include "base/linalg/sparse_ops.hpp"
#include "base/parallel/block_sums.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/pseudo/cell_pool.hpp"
#include "methods/pseudo/pseudo_spots.hpp"

namespace spotwise {
namespace {

/// For each spot of the sample, the odds of each type and, in a last column, the depth. The odds are the fractions
/// around the spot to the power 1.5, as a fit smears a spot's few types over their relatives.
Matrix tabulate_odds_and_depths(const Matrix& fractions, const Vector& depths, GraphOperator& neighbours) {
  constexpr Real neighbour_share = 0.2F;  // more would make the twin smoother than the tissue
  const Index types = num_columns(fractions);
  Matrix odds_and_depths = allocate_matrix("spotwise::pseudo::odds_and_depths", num_rows(fractions), types + 1);
  neighbours.apply(fractions, slice_columns(odds_and_depths, {0, types}));
  for_each(
      "spotwise::pseudo::odds_and_depths", num_rows(odds_and_depths), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < types; ++k) {
          const Real local = (1 - neighbour_share) * fractions(i, k) + neighbour_share * odds_and_depths(i, k);
          odds_and_depths(i, k) = local * sqrtf(local);
        }
        odds_and_depths(i, types) = depths(i);
      });
  return odds_and_depths;
}

std::vector<Index> find_rare_types(const Layout& sample, const Matrix& fractions, double rare_share) {
  const std::vector<Real> totals = sum_columns(sample, fractions);
  std::vector<Index> rare = indices_of({0, std::ssize(totals)});
  std::erase_if(rare, [&](Index k) { return totals[k] >= rare_share * static_cast<double>(sample.total_rows()); });
  return rare;
}

/// Each type's size × profile, in two parts.
struct SplitProfiles {
  SparseRows cells;  ///< The reference's, scaled so that a type's mean is the first part.
  Table rest;        ///< Types × genes.
};

SplitProfiles split_profiles(const Cells& cells, const Calibration& calibration) {
  // What the tissue has beyond this multiple of the cells' own counts is not theirs, but ambient RNA or spillover.
  constexpr Real most_gain = 2;
  SplitProfiles split{cells.counts, calibration.profiles};
  // Cells of one type differ in size as the types do: by the root of their depth.
  std::vector<Real> sizes = row_totals(cells.counts);
  for (Real& size : sizes) size = std::sqrt(size);
  std::vector<Real> gains(split.rest.columns);
  for (Index k = 0; k < cells.num_types(); ++k) {
    for (Index g = 0; g < split.rest.columns; ++g) {
      const Real share = cells.mean_shares(k, g);
      const Real own = std::min(calibration.profiles(k, g), most_gain * share);
      gains[g] = share > 0 ? calibration.size[k] * own / share : 0;
      split.rest(k, g) = calibration.size[k] * (calibration.profiles(k, g) - own);
    }
    const Range rows = cells.of_type(k);
    Real mean_size = 0;
    for (const Index cell : indices_of(rows)) mean_size += sizes[cell] / static_cast<Real>(rows.size());
    for (const Index cell : indices_of(rows)) {
      const Range entries = split.cells.entries(cell);
      for (Index e = entries.begin; e < entries.end; ++e)
        split.cells.values[e] *= gains[split.cells.columns[e]] / (sizes[cell] * mean_size);
    }
  }
  return split;
}

struct FillTwinSpot {
  /// Spots that follow one another lie together, and so many of them share an order of the rare types.
  static constexpr Index patch_spots = 32;

  CellPool pool;
  Matrix odds_and_depths;
  Array<Index> rare_types;
  Matrix rest;  ///< With padded genes.
  Vector platform;
  Real usual_depth;
  PseudoOptions options;
  std::uint64_t seed;
  Index first_spot;
  Matrix counts;
  Matrix truth;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index scratch_floats() const { return 2 * num_columns(rest) + num_rows(rest); }

  /// Fisher and Yates' shuffle.
  KOKKOS_INLINE_FUNCTION void shuffle_rare_types(Index spot, Real* odds) const {
    Random random(seed, Purpose::twin_types, spot / patch_spots);
    for (Index n = 1; n < static_cast<Index>(rare_types.extent(0)); ++n) {
      const Index other = rare_types(random.below(n + 1));
      const Real own_odds = odds[rare_types(n)];
      odds[rare_types(n)] = odds[other];
      odds[other] = own_odds;
    }
  }

  /// Deeper spots hold more cells, but depth has other causes too.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index count_cells(Real depth, Random& random) const {
    constexpr Real depth_power = 0.7F;
    constexpr Real log_spread = 0.4F;
    const auto fewest = static_cast<Real>(options.min_cells);
    const auto most = static_cast<Real>(options.max_cells);
    const Real cells = sqrtf(fewest * most) * powf(depth / usual_depth, depth_power) * expf(log_spread * random.bell());
    return static_cast<Index>(roundf(smaller(most, larger(fewest, cells))));
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    const Index types = num_rows(rest);
    const Index genes = num_columns(counts);
    const Index padded = num_columns(rest);
    Real* mean = lanes.scratch(scratch_floats());
    Real* smooth = mean + padded;
    Real* odds = smooth + padded;

    lanes.each(types, [&](Index k) { odds[k] = odds_and_depths(i, k); });
    lanes.once([&] { shuffle_rare_types(first_spot + i, odds); });
    Random random(seed, Purpose::pseudo_cells, first_spot + i);
    const Real depth = odds_and_depths(i, types);
    const Index size = count_cells(depth, random);
    pool.draw(lanes, random, size, odds, mean, row_of(truth, i));
    combine_rows(lanes, row_of(truth, i), types, rows_of(rest), padded, smooth);
    lanes.each(genes, [&](Index g) { mean[g] = (mean[g] / static_cast<Real>(size) + smooth[g]) * platform(g); });

    const Real factor = depth / lanes.sum(genes, [&](Index g) { return mean[g]; });
    const Random reading(seed, Purpose::pseudo_counts, first_spot + i);
    lanes.each(genes, [&](Index g) { counts(i, g) = Random::poisson_from(reading.peek(g), factor * mean[g]); });
  }
};

}  // namespace

PseudoSpots twin_tissue(const Cells& cells, const Layout& sample, const FittedSample& fit, GraphOperator& neighbours,
                        const PseudoOptions& options, std::uint64_t seed) {
  const Index copies = std::max<Index>(1, (options.spots + sample.total_rows() / 2) / sample.total_rows());
  const Layout layout(sample.comm(), copies * sample.total_rows());
  std::vector<RowMove> moves;
  for (Index copy = 0; copy < copies; ++copy) {
    const Index first = copy * sample.total_rows() + sample.own().begin;
    for (Index i = 0; i < sample.own_rows(); ++i) moves.push_back({i, first + i});
  }
  const Vector depths = to_device("spotwise::pseudo::depths", fit.depths);
  const Matrix odds_and_depths =
      allocate_matrix("spotwise::pseudo::own_odds_and_depths", layout.own_rows(), cells.num_types() + 1);
  push_rows(tabulate_odds_and_depths(fit.fractions, depths, neighbours), moves, layout, odds_and_depths);

  const auto [scaled_cells, rest] = split_profiles(cells, fit.calibration);
  const FillTwinSpot fill{
      CellPool(cells, scaled_cells),
      odds_and_depths,
      to_device("spotwise::pseudo::rare_types", find_rare_types(sample, fit.fractions, options.rare_share)),
      to_device("spotwise::pseudo::rest", rest, simd_padding),
      to_device("spotwise::pseudo::platform", fit.calibration.platform),
      fit.usual_depth,
      options,
      seed,
      layout.own().begin,
      allocate_matrix("spotwise::pseudo::counts", layout.own_rows(), rest.columns),
      allocate_matrix("spotwise::pseudo::truth", layout.own_rows(), rest.rows)};
  launch("spotwise::pseudo::twin_tissue", layout.own_rows(), fill.scratch_floats(), fill);
  return {layout, compress(fill.counts), fill.truth};
}

}  // namespace spotwise

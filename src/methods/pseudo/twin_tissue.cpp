#include "methods/pseudo/twin_tissue.hpp"

#include <cmath>

#include "base/linalg/pack.hpp"
#include "base/linalg/sparse_ops.hpp"
#include "base/parallel/for_each.hpp"
#include "base/parallel/push_rows.hpp"
#include "methods/pseudo/cell_pool.hpp"

namespace spotwise {
namespace {

/// The columns of a twin's spot, which its odds follow.
enum Site : std::uint8_t { site_depth, site_x, site_y, site_z, site_slice, site_columns };

Matrix deal_sites(const TwinSource& source, const Layout& twin) {
  const Layout& sample = source.spots.layout;
  Table sites(sample.own_rows(), site_columns + source.odds.columns);
  for (Index i = 0; i < sites.rows; ++i) {
    const Spot& spot = source.spots.own[i];
    const auto narrowed = [](double at) { return std::abs(at) < 1e9 ? static_cast<Real>(at) : NAN; };
    const std::array site{source.depths[i], narrowed(spot.x), narrowed(spot.y), spot.z, static_cast<Real>(spot.slice)};
    std::ranges::copy(source.odds.row(i), std::ranges::copy(site, &sites(i, 0)).out);
  }
  std::vector<RowMove> moves;
  const Index all = sample.total_rows();
  for (Index i = 0; i < twin.total_rows(); ++i) {
    const Index from = twin.total_rows() < all ? i * all / twin.total_rows() : i % all;
    if (sample.own().contains(from)) moves.push_back({from - sample.own().begin, i});
  }
  Matrix dealt = allocate_matrix("spotwise::pseudo::sites", twin.own_rows(), sites.columns);
  push_rows(to_device("spotwise::pseudo::sample_sites", sites), moves, twin, dealt);
  return dealt;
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

/// What Random::poisson_from() gives, or -1 where `Terms` of the distribution cannot tell. It has no branch.
template <int Terms>
KOKKOS_INLINE_FUNCTION Real try_poisson(std::uint64_t bits, Real mean) {
  constexpr Real least_chance = 1e-30F;  // as subnormal numbers are slow
  Real left = Random::uniform_from(bits);
  Real chance = simd_exp(-mean);
  Real count = 0;
  SPOTWISE_UNROLL
  for (int term = 1; term <= Terms; ++term) {
    left -= chance;
    count += left >= 0 ? 1.F : 0.F;
    chance = chance * (mean * (1.F / static_cast<Real>(term))) + least_chance;
  }
  return count < Terms && mean < Terms ? count : -1;
}

/// Sets each of `counts` to a Poisson draw.
template <class Lanes>
KOKKOS_INLINE_FUNCTION void draw_counts(const Lanes& lanes, const Random random, const Real* means, Index genes,
                                        bool deep, Real* counts) {
  if (deep) {
    lanes.each(genes, [=](Index g) { counts[g] = try_poisson<32>(random.peek(g), means[g]); });
  } else {
    lanes.each(genes, [=](Index g) { counts[g] = try_poisson<6>(random.peek(g), means[g]); });
  }
  lanes.each(genes, [=](Index g) {
    if (counts[g] < 0) counts[g] = Random::poisson_from(random.peek(g), means[g]);
  });
}

struct FillTwinSpot {
  /// Spots that follow one another lie together, and so many of them share an order of the rare types.
  static constexpr Index patch_spots = 32;
  static constexpr Index points_per_bin = 8;

  CellPool pool;
  Matrix sites;
  Array<Index> rare_types;
  Matrix rest;  ///< With padded genes.
  Vector platform;
  Vector densities;  ///< Each type's RNA for a point, over that of its whole cell.
  Real usual_depth;
  Real cell_width;
  PseudoOptions options;
  std::uint64_t seed;
  Index first_spot;
  Index sheet_spots;  ///< So many in a row lie over the same cells.
  Matrix counts;
  Matrix truth;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index scratch_floats() const { return num_columns(rest) + num_rows(rest); }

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

  /// A cell is the stream of its random numbers. x and y are in cell widths.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Random nearest_cell(std::uint64_t sheet, Real x, Real y) const {
    constexpr Real jitter = 0.9F;
    Random nearest(sheet, Purpose::twin_cells);
    Real least = HUGE_VALF;
    for (int n = 0; n < 9; ++n) {
      const Index column = static_cast<Index>(floorf(x)) + n % 3 - 1;
      const Index row = static_cast<Index>(floorf(y)) + n / 3 - 1;
      Random cell(sheet, Purpose::twin_cells, row * (Index{1} << 32) + column);
      const Real dx = static_cast<Real>(column) + 0.5F + jitter * (cell.uniform() - 0.5F) - x;
      const Real dy = static_cast<Real>(row) + 0.5F + jitter * (cell.uniform() - 0.5F) - y;
      if (dx * dx + dy * dy >= least) continue;
      least = dx * dx + dy * dy;
      nearest = cell;
    }
    return nearest;
  }

  /// The winner of a race of exponential clocks. The clocks are the cell's, so all its bins agree on its type as far as
  /// their odds do.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index type_of(const Random& cell, const Real* odds) const {
    constexpr Index other_draws = 2;
    Index winner = 0;
    Real fastest = 0;
    for (Index k = 0; k < num_rows(rest); ++k) {
      const Real speed = odds[k] / (1e-7F - simd_log(1 - Random::uniform_from(cell.peek(other_draws + k))));
      if (speed <= fastest) continue;
      fastest = speed;
      winner = k;
    }
    return winner;
  }

  /// The cell that covers a random point of the spot, and the one whose RNA is read there.
  KOKKOS_INLINE_FUNCTION Kokkos::pair<Random, Random> draw_point(Index i, Random& random) const {
    constexpr Real blur = 0.15F;         // in cell widths
    constexpr Real stray_share = 0.15F;  // of the RNA, which lies about a cell away from its own
    const Random own(random.bits(), Purpose::twin_cells);
    if (cell_width == 0 || !(sites(i, site_x) + sites(i, site_y) >= 0)) return {own, own};
    const std::uint64_t sheet = Random(seed, Purpose::twin_cells, (first_spot + i) / sheet_spots)
                                    .peek(static_cast<Index>(sites(i, site_slice)));
    const Real x = (sites(i, site_x) + random.uniform()) / cell_width;
    const Real y = (sites(i, site_y) + random.uniform()) / cell_width;
    const Real reach = random.uniform() < stray_share ? 1 : blur;
    const Real dx = reach * random.bell();
    const Real dy = reach * random.bell();
    return {nearest_cell(sheet, x, y), nearest_cell(sheet, x + dx, y + dy)};
  }

  template <class Lanes>
  KOKKOS_INLINE_FUNCTION void operator()(const Lanes& lanes, Index i) const {
    constexpr Real size_spread = 0.3F;
    const Index types = num_rows(rest);
    const Index genes = num_columns(counts);
    const Index padded = num_columns(rest);
    Real* mean = lanes.scratch(scratch_floats());
    Real* odds = mean + padded;

    lanes.each(padded, [&](Index g) { mean[g] = 0; });
    lanes.each(types, [&](Index k) {
      odds[k] = sites(i, site_columns + k);
      truth(i, k) = 0;
    });
    lanes.once([&] { shuffle_rare_types(first_spot + i, odds); });
    Random random(seed, Purpose::pseudo_cells, first_spot + i);
    const Real depth = sites(i, site_depth);
    const Index points = cell_width > 0 ? points_per_bin : count_cells(depth, random);
    for (Index point = 0; point < points; ++point) {
      const Kokkos::pair<Random, Random> cells = draw_point(i, random);
      Random read = cells.second;
      const Index type = type_of(read, odds);
      const Index covering = cell_width > 0 ? type_of(cells.first, odds) : type;
      const Real amount = densities(type) * expf(size_spread * read.bell());
      pool.add_cell(lanes, read, type, amount, mean);
      const Real* smooth = row_of(rest, type);
      lanes.each(padded, [=](Index g) { mean[g] += amount * smooth[g]; });
      lanes.once([&] { truth(i, covering) += 1 / static_cast<Real>(points); });
    }
    lanes.each(genes, [&](Index g) { mean[g] *= platform(g); });

    const Real factor = depth / lanes.sum(genes, [&](Index g) { return mean[g]; });
    lanes.each(genes, [=](Index g) { mean[g] *= factor; });
    draw_counts(lanes, Random(seed, Purpose::pseudo_counts, first_spot + i), mean, genes,
                2 * depth > static_cast<Real>(genes), row_of(counts, i));
  }
};

}  // namespace

TwinTissue twin_tissue(const Cells& cells, const Model& model, const TwinSource& source, Index spots, TwinCells sharing,
                       std::uint64_t seed) {
  const Index sample_spots = source.spots.layout.total_rows();
  const Layout layout(source.spots.layout.comm(), spots);
  const auto [scaled_cells, rest] = split_profiles(cells, model.calibration);
  std::vector<Real> densities = model.calibration.counts_per_cell();  // a type with more RNA covers a little more
  for (Real& density : densities) density = model.has_fine_bins() ? std::pow(density, -0.2F) : 1;
  const FillTwinSpot fill{CellPool(cells, scaled_cells),
                          deal_sites(source, layout),
                          to_device("spotwise::pseudo::rare_types", source.rare_types),
                          to_device("spotwise::pseudo::rest", rest, simd_padding),
                          to_device("spotwise::pseudo::platform", model.calibration.platform),
                          to_device("spotwise::pseudo::densities", densities),
                          model.encoder.depth,
                          model.cell_width,
                          model.settings.pseudo,
                          seed,
                          layout.own().begin,
                          sharing == TwinCells::shared ? sample_spots : 1,
                          allocate_matrix("spotwise::pseudo::counts", layout.own_rows(), rest.columns),
                          allocate_matrix("spotwise::pseudo::truth", layout.own_rows(), rest.rows)};
  launch("spotwise::pseudo::twin_tissue", layout.own_rows(), fill.scratch_floats(), fill);

  TwinTissue twin{{layout, compress(fill.counts), fill.truth}, {}, divide_up(spots, sample_spots) * source.num_slices};
  const Table sites = to_host(slice_columns(fill.sites, {0, site_columns}));
  for (Index i = 0; i < sites.rows; ++i) {
    const Index row = layout.own().begin + i;
    const Index slice = row / sample_spots * source.num_slices + static_cast<Index>(sites(i, site_slice));
    twin.spots.push_back({row, sites(i, site_x), sites(i, site_y), static_cast<SmallIndex>(slice), sites(i, site_z)});
  }
  return twin;
}

}  // namespace spotwise

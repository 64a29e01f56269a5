#include "methods/details/niches.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

constexpr double units = 0x1p28;
constexpr Index clustered_spots = 5000;
constexpr Index clusterings = 4;  ///< Of which the tightest is kept.
constexpr Index most_products = 50'000'000;
constexpr double prior_pairs = 0.5;  ///< Keeps types that are all but absent near zero.

double scatter(const Table& points, const Table& centres) {
  double sum = 0;
  const std::vector<SmallIndex> nearest = nearest_centres(centres, points);
  for (Index i = 0; i < points.rows; ++i) {
    for (Index k = 0; k < points.columns; ++k) sum += std::pow(points(i, k) - centres(nearest[i], k), 2);
  }
  return sum;
}

Index count_filled(const TissueReader& tissue, const std::vector<Real>& totals) {
  Index filled = 0;
  for (std::size_t i = 0; i < totals.size(); ++i) filled += totals[i] != 0 && tissue.own_spots()[i].placed() ? 1 : 0;
  return tissue.layout().comm().sum(filled);
}

}  // namespace

NicheFinder::NicheFinder(const TissueReader& tissue, const Estimates& estimates, std::uint64_t seed, Workspace space)
    : tissue_(tissue),
      estimates_(estimates),
      seed_(seed),
      space_(std::move(space)),
      filled_(count_filled(tissue, estimates.total_counts)),
      pairs_(estimates.values.columns(), estimates.values.columns(), units),
      by_slice_(std::ssize(tissue.slices()), 2 * estimates.values.columns() + 1, units) {}

std::vector<SmallIndex> NicheFinder::pick_paired(const Tile& tile, std::span<const SmallIndex> listed) const {
  const Index stride = divide_up(tissue_.layout().total_rows() * pairs_.rows() * pairs_.rows(), most_products);
  std::vector<SmallIndex> paired;
  std::ranges::copy_if(listed, std::back_inserter(paired),
                       [&](SmallIndex row) { return tile.spots.own[row].input_row / 64 % stride == 0; });
  return paired;
}

void NicheFinder::add_pairs(const Tile& tile, std::span<const SmallIndex> paired, const Table& own, const Table& near) {
  const Index types = own.columns;
  for (Index i = 0; i < own.rows; ++i) {
    if (std::ranges::max(own.row(i)) == 0 || std::ranges::max(near.row(i)) == 0) continue;
    const Index slice = tile.spots.own[paired[i]].slice;
    for (Index k = 0; k < types; ++k) pairs_.add_scaled(k, 0, own(i, k), near.row(i));
    by_slice_.add_scaled(slice, 0, 1, own.row(i));
    by_slice_.add_scaled(slice, types, 1, near.row(i));
    by_slice_.add(slice, 2 * types, 1);
  }
}

void NicheFinder::add_points(const Tile& tile, std::span<const SmallIndex> listed, const Table& points) {
  Piece& piece =
      pieces_.emplace_back(Piece{std::vector<SmallIndex>(listed.size(), -1), {points.rows, points.columns, space_}});
  piece.points.write({0, points.rows}, points.values.data());
  for (Index i = 0; i < points.rows; ++i) {
    const Spot& spot = tile.spots.own[listed[i]];
    if (!spot.placed() || std::isnan(points(i, 0))) continue;
    piece.input_rows[i] = static_cast<SmallIndex>(spot.input_row);
    if (Random(seed_, Purpose::niche_sample, spot.input_row).below(filled_) >= clustered_spots) continue;
    sampled_rows_.push_back(piece.input_rows[i]);
    std::ranges::copy(points.row(i), std::back_inserter(sampled_points_));
  }
}

Table NicheFinder::choose_centres(Index count) const {
  const Communicator& comm = tissue_.layout().comm();
  const std::vector<SmallIndex> rows = comm.gather(sampled_rows_);
  Table some(std::ssize(rows), pairs_.rows());
  some.values = comm.gather(sampled_points_);
  Table best;
  comm.on_root([&] {
    reorder(some.values, highest_first(transformed(rows, [](double row) { return -row; }), some.rows), some.columns);
    std::vector<Table> tries(clusterings);
    std::vector<double> fits(clusterings);
    run_host_tasks(clusterings, [&](Index n) {
      tries[n] = find_centres(some, count, Random(seed_, Purpose::niche_centres, n));
      fits[n] = -scatter(some, tries[n]);
    });
    best = tries[highest_first(fits, 1)[0]];
  });
  comm.broadcast(best);
  return best;
}

std::vector<SmallIndex> NicheFinder::assign(const Table& centres) {
  struct Member {
    SmallIndex row;
    SmallIndex code;
  };
  const Layout& input = tissue_.layout();
  const Index first = input.own().begin;
  std::vector<SmallIndex> codes(input.own_rows(), -1);
  Table points;
  for (const Piece& piece : std::exchange(pieces_, {})) {
    const std::vector<SmallIndex> nearest =
        assign_to_centres(centres, piece.points.read({0, piece.points.rows()}, points));
    std::vector<Member> members;
    for (Index i = 0; i < points.rows; ++i) {
      if (piece.input_rows[i] >= 0) members.push_back({piece.input_rows[i], nearest[i]});
    }
    const auto owner = [&](const Member& member) { return input.owner(member.row); };
    for (const auto& [row, code] : input.comm().route(std::move(members), owner)) codes[row - first] = code;
  }
  return codes;
}

Niches NicheFinder::finish(Index count) {
  const Layout& spots = tissue_.layout();
  std::vector<SmallIndex> codes = assign(choose_centres(count));
  const Index types = pairs_.rows();
  ThreadedSums parts(count, types + 1, units);
  estimates_.read_pieces([&](Range rows, const Table& fractions) {
    parts.add_each(rows.size(), [&](ExactSums& part, Index i) {
      const SmallIndex code = codes[rows.begin + i];
      if (code < 0) return;
      part.add_scaled(code, 0, 1, fractions.row(i));
      part.add(code, types, 1);
    });
  });
  const ExactSums sums = parts.total(spots.comm());
  std::vector<double> sizes(count);
  for (Index n = 0; n < count; ++n) sizes[n] = sums(n, types);
  const auto found = static_cast<SmallIndex>(count - std::ranges::count(sizes, 0));
  Niches niches{{{}, std::move(codes)}, Table(types, count), measure_colocation()};
  std::vector<SmallIndex> ranks(count);
  for (SmallIndex rank = 0; const Index n : highest_first(sizes, count)) {
    for (Index k = 0; k < types; ++k) niches.compositions(k, rank) = static_cast<Real>(sums(n, k) / sizes[n]);
    ranks[n] = rank++;
  }
  for (SmallIndex& code : niches.of_spots.codes) code = code < 0 ? found : ranks[code];
  for (Index n = 1; n <= found; ++n) niches.of_spots.levels.push_back(std::to_string(n));
  if (spots.comm().sum(std::ranges::count(niches.of_spots.codes, found)) > 0)
    niches.of_spots.levels.emplace_back("none");
  return niches;
}

Table NicheFinder::measure_colocation() {
  const Index types = pairs_.rows();
  pairs_.add_up(tissue_.layout().comm());
  by_slice_.add_up(tissue_.layout().comm());
  Table colocation(types, types);
  for (Index a = 0; a < types; ++a) {
    for (Index b = 0; b <= a; ++b) {
      double expected = prior_pairs;
      for (Index s = 0; s < by_slice_.rows(); ++s)
        expected += (by_slice_(s, a) * by_slice_(s, types + b) + by_slice_(s, b) * by_slice_(s, types + a)) /
                    std::max(1.0, by_slice_(s, 2 * types));
      colocation(a, b) = colocation(b, a) =
          static_cast<Real>(std::log2((pairs_(a, b) + pairs_(b, a) + prior_pairs) / expected));
    }
  }
  return colocation;
}

}  // namespace spotwise

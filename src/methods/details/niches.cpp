#include "methods/details/niches.hpp"

#include <algorithm>
#include <cmath>

#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

constexpr double units = 0x1p28;
constexpr Index clustered_spots = 5000;
constexpr Index clusterings = 4;  ///< Of which the tightest is kept.
constexpr Index most_products = 50'000'000;
constexpr double prior_pairs = 0.5;  ///< Keeps types that are all but absent near zero.

bool is_filled(const Table& fractions, Index spot) { return !std::isnan(fractions(spot, 0)); }

double scatter(const Table& points, const Table& centres) {
  double sum = 0;
  for (Index i = 0; i < points.rows; ++i) {
    const SmallIndex nearest = nearest_centre(centres, points.row(i));
    for (Index k = 0; k < points.columns; ++k) sum += std::pow(points(i, k) - centres(nearest, k), 2);
  }
  return sum;
}

Table choose_centres(const Layout& spots, const Table& points, Index count, std::uint64_t seed) {
  const Communicator& comm = spots.comm();
  std::vector<Index> rows = indices_of({0, points.rows});
  std::erase_if(rows, [&](Index i) { return !is_filled(points, i); });
  const Index filled = comm.sum(std::ssize(rows));
  const Index first = spots.own().begin;
  std::erase_if(
      rows, [&](Index i) { return Random(seed, Purpose::niche_sample, first + i).below(filled) >= clustered_spots; });
  const Table some = gather_rows(comm, points, rows);
  Table best;
  comm.on_root([&] {
    std::vector<Table> tries(clusterings);
    std::vector<double> fits(clusterings);
    run_host_tasks(clusterings, [&](Index n) {
      tries[n] = find_centres(some, count, Random(seed, Purpose::niche_centres, n));
      fits[n] = -scatter(some, tries[n]);
    });
    best = tries[highest_first(fits, 1)[0]];
  });
  comm.broadcast(best);
  return best;
}

}  // namespace

Niches find_niches(const TissueReader& tissue, const Table& fractions, Table wide, Index count, std::uint64_t seed) {
  const Layout& spots = tissue.layout();
  for (Index i = 0; i < wide.rows; ++i) {
    if (!is_filled(fractions, i) || !tissue.own_spots()[i].placed()) wide(i, 0) = NAN;
  }
  for (Real& value : wide.values) value = std::sqrt(value);  // a rare type then has its say
  const Table centres = choose_centres(spots, wide, count, seed);
  std::vector<SmallIndex> codes(fractions.rows);
  run_host_tasks({0, fractions.rows}, 1 << 12, [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i)
      codes[i] = is_filled(wide, i) ? nearest_centre(centres, wide.row(i)) : -1;
  });

  const Index types = fractions.columns;
  ExactSums sums(count, types + 1, units);
  for (Index i = 0; i < fractions.rows; ++i) {
    if (codes[i] < 0) continue;
    sums.add_scaled(codes[i], 0, 1, fractions.row(i));
    sums.add(codes[i], types, 1);
  }
  sums.add_up(spots.comm());
  std::vector<double> sizes(count);
  for (Index n = 0; n < count; ++n) sizes[n] = sums(n, types);
  const auto found = static_cast<SmallIndex>(count - std::ranges::count(sizes, 0));
  Niches niches{{{}, std::move(codes)}, Table(types, count), {}};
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

Table measure_colocation(const TissueReader& tissue, const Table& fractions, const Table& near) {
  const Index types = fractions.columns;
  const Index stride = divide_up(tissue.layout().total_rows() * types * types, most_products);
  ExactSums pairs(types, types, units);
  ExactSums by_slice(std::ssize(tissue.slices()), 2 * types + 1, units);  // own fractions, those nearby, and spots
  for (Index i = 0; i < fractions.rows; ++i) {
    const Spot& spot = tissue.own_spots()[i];
    if (spot.input_row / 64 % stride != 0 || !is_filled(fractions, i) || std::ranges::max(near.row(i)) == 0) continue;
    for (Index k = 0; k < types; ++k) pairs.add_scaled(k, 0, fractions(i, k), near.row(i));
    by_slice.add_scaled(spot.slice, 0, 1, fractions.row(i));
    by_slice.add_scaled(spot.slice, types, 1, near.row(i));
    by_slice.add(spot.slice, 2 * types, 1);
  }
  pairs.add_up(tissue.layout().comm());
  by_slice.add_up(tissue.layout().comm());
  Table colocation(types, types);
  for (Index a = 0; a < types; ++a) {
    for (Index b = 0; b <= a; ++b) {
      double expected = prior_pairs;
      for (Index s = 0; s < by_slice.rows(); ++s)
        expected += (by_slice(s, a) * by_slice(s, types + b) + by_slice(s, b) * by_slice(s, types + a)) /
                    std::max(1.0, by_slice(s, 2 * types));
      colocation(a, b) = colocation(b, a) =
          static_cast<Real>(std::log2((pairs(a, b) + pairs(b, a) + prior_pairs) / expected));
    }
  }
  return colocation;
}

}  // namespace spotwise

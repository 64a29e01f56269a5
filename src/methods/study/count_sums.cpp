#include "methods/study/count_sums.hpp"

#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

using Rows = std::span<const Index>;
using Genes = std::span<const SmallIndex>;

constexpr double fraction_units = 0x1p30;
constexpr Real rich_fraction = 0.3F;
constexpr Index pooled_spots = 100'000;
constexpr Index run_rows = 61;  ///< A prime, so that no row of a grid keeps step with it.
constexpr double most_counts = 1e14;
/// On the study's counts, as a sample shows them.
constexpr double sample_margin = 16;

/// Calls `visit(replicate, rows, counts)` on each piece of this rank's spots, of which it takes one run in `stride`.
template <class Visit>
void stream(const StudySpots& spots, const GeneMaps& genes, Index stride, const Progress& progress,
            const Visit& visit) {
  const Range own = spots.tissue.layout().own();
  spots.tissue.layout().comm().together([&] {
    Counts counts;
    Index done = 0;
    for (Index r = 0; r < std::ssize(spots.members); ++r) {
      std::vector<Index> taken = spots.members[r];
      std::erase_if(taken, [&](Index i) { return (own.begin + i) / run_rows % stride != 0; });
      for_each_piece({0, std::ssize(taken)}, 4096, [&](Range piece) {
        const Rows rows = std::span(taken).subspan(piece.begin, piece.size());
        std::vector<Index> in_input(rows.begin(), rows.end());
        for (Index& row : in_input) row += own.begin;
        spots.tissue.read_counts(in_input, genes, counts);
        visit(r, rows, counts);
        progress(done = std::min(done + stride * piece.size(), own.size()), own.size());
      });
    }
  });
}

/// Calls `visit(spot, depth, genes, counts)` on each spot's entries. Each thread has genes of its own.
template <class Visit>
void for_each_spot(Rows rows, const Counts& counts, const Visit& visit) {
  const SmallIndex* columns = counts.rows.columns.data();
  run_host_tasks(host_threads(), [&](Index task) {
    const Range genes = even_part(counts.rows.num_columns, host_threads(), task);
    for (Index i = 0; i < std::ssize(rows); ++i) {
      const Range entries = counts.rows.entries(i);
      const SmallIndex* first = std::lower_bound(columns + entries.begin, columns + entries.end, genes.begin);
      const std::span own(first, std::lower_bound(first, columns + entries.end, genes.end));
      visit(rows[i], counts.totals[i], own, counts.rows.values.data() + (first - columns));
    }
  });
}

/// To a row of (types × types) sums.
void add_outer_product(ExactSums& sums, Index row, double factor, std::span<const Real> p) {
  for (Index t = 0; t < std::ssize(p); ++t) sums.add_scaled(row, t * std::ssize(p), factor * p[t], p);
}

DoubleTable total_of(ExactSums sums, const Communicator& comm) {
  sums.add_up(comm);
  return sums.table();
}

bool exceeds(const Communicator& comm, double own, double limit) {
  return static_cast<double>(comm.sum(std::llround(1e6 * std::min(own / limit, 2.0)))) > 1e6;
}

}  // namespace

StudySums sum_study(const StudySpots& spots, const GeneMaps& genes, const Progress& progress) {
  constexpr double units = 0x1p16;  // in which most_counts fit 63 bits
  const Communicator& comm = spots.tissue.layout().comm();
  const Index types = spots.rna.columns;
  ExactSums response(genes.num_columns(), types, units);
  ExactSums gram(1, types * types, units);
  Index own_spots = 0;
  for (const std::vector<Index>& members : spots.members) own_spots += std::ssize(members);
  const Index stride = std::max<Index>(1, comm.sum(own_spots) / pooled_spots);
  double own_counts = 0;
  stream(spots, genes, stride, progress, [&](Index /*replicate*/, Rows rows, const Counts& counts) {
    for (const Real depth : counts.totals) own_counts += depth;
    if (own_counts > most_counts) return;
    for (std::size_t n = 0; n < rows.size(); ++n) add_outer_product(gram, 0, counts.totals[n], spots.rna.row(rows[n]));
    for_each_spot(rows, counts, [&](Index i, Real /*depth*/, Genes own, const Real* values) {
      response.add_outer(
          own, [=](std::size_t e) { return double{values[e]}; }, spots.rna.row(i));
    });
  });
  if (exceeds(comm, own_counts * static_cast<double>(stride), most_counts))
    refuse("the study has more counts in all than the limit of {}", most_counts);
  StudySums sums{total_of(std::move(response), comm), total_of(std::move(gram), comm)};
  sums.most_counts =
      sample_margin * static_cast<double>(stride) * (1 + std::reduce(sums.gram.values.begin(), sums.gram.values.end()));
  sums.gram.rows = sums.gram.columns = types;
  return sums;
}

ReplicateCounter::ReplicateCounter(const StudySpots& spots, const GeneMaps& genes, const Table& pooled, double bound,
                                   const Progress& progress)
    : spots_(spots),
      lowest_(pooled.columns, HUGE_VAL),
      units_(std::exp2(std::floor(61 - std::log2(bound)))),
      own_(spots.centres.size()),
      slice_counts_(std::ssize(spots.tissue.slices()), pooled.columns, units_) {
  for (Index t = 0; t < pooled.rows; ++t) {
    for (Index g = 0; g < pooled.columns; ++g) lowest_[g] = std::min<double>(lowest_[g], pooled(t, g));
  }
  Table weights;
  double own_counts = 0;
  stream(spots, genes, 1, progress, [&](Index r, Rows rows, const Counts& counts) {
    for (const Real depth : counts.totals) own_counts += depth;
    if (own_counts > bound) return;
    if (own_[r].by_gene.rows() == 0) {
      own_[r] = zeros(r);
      weights = expected_shares(spots.centres[r], pooled);
      for (Index e = 0; e < std::ssize(weights.values); ++e)
        weights.values[e] = static_cast<Real>(lowest_[e % weights.columns] / weights.values[e]);
    }
    add_spots(rows, counts, own_[r]);
    add_genes(rows, counts, weights, own_[r]);
  });
  if (exceeds(spots.tissue.layout().comm(), own_counts, bound))
    refuse("a few of the study's spots hold nearly all of its counts; take them out");
}

ReplicateCounter::Own ReplicateCounter::zeros(Index replicate) const {
  const Index tiles = spots_.centres[replicate].rows;
  const Index types = spots_.rna.columns;
  return {{std::ssize(lowest_), types, units_},
          {1, std::ssize(lowest_), units_},
          {tiles, std::ssize(lowest_), units_},
          {tiles, types * types, units_},
          {3, types, fraction_units}};
}

void ReplicateCounter::add_spots(Rows rows, const Counts& counts, Own& sums) const {
  for (Index n = 0; const Index i : rows) {
    const Real depth = counts.totals[n++];
    if (depth == 0) continue;
    add_outer_product(sums.tile_grams, spots_.tiles[i], depth, spots_.rna.row(i));
    sums.cells.add_scaled(0, 0, 1, spots_.cells.row(i));
    for (Index t = 0; t < spots_.cells.columns; ++t) sums.cells.add(1, t, spots_.cells(i, t) > rich_fraction ? 1 : 0);
    sums.cells.add(2, 0, 1);
  }
}

void ReplicateCounter::add_genes(Rows rows, const Counts& counts, const Table& weights, Own& sums) {
  const SpotList& spots = spots_.tissue.own_spots();
  for_each_spot(rows, counts, [&](Index i, Real depth, Genes own, const Real* values) {
    const Real* weight = weights.row(spots_.tiles[i]).data();
    const auto count = [=](std::size_t e) { return double{values[e]}; };
    const auto weighted = [=](std::size_t e) { return count(e) * weight[own[e]]; };
    sums.by_gene.add_outer(own, weighted, spots_.rna.row(i));
    sums.squares.add_sparse(0, own, [=, share = 1.0 / depth](std::size_t e) { return weighted(e) * count(e) * share; });
    sums.tile_counts.add_sparse(spots_.tiles[i], own, count);
    slice_counts_.add_sparse(spots[i].slice, own, count);
  });
}

DoubleTable ReplicateCounter::take_slice_counts() {
  return total_of(std::move(slice_counts_), spots_.tissue.layout().comm());
}

ReplicateSums ReplicateCounter::take(Index replicate) {
  const Communicator& comm = spots_.tissue.layout().comm();
  const Index types = spots_.rna.columns;
  Own own = own_[replicate].by_gene.rows() > 0 ? std::exchange(own_[replicate], {}) : zeros(replicate);
  ReplicateSums sums;
  sums.response = total_of(std::move(own.by_gene), comm);
  own.squares.add_up(comm);
  for (Index g = 0; g < sums.response.rows; ++g) {
    for (Index t = 0; t < types; ++t) sums.response(g, t) /= lowest_[g];
    sums.squares.push_back(own.squares(0, g) / lowest_[g]);
  }
  sums.tile_counts = total_of(std::move(own.tile_counts), comm);
  sums.tile_grams = total_of(std::move(own.tile_grams), comm);
  own.cells.add_up(comm);
  sums.spots = static_cast<Index>(own.cells(2, 0));
  for (Index t = 0; t < types; ++t) {
    sums.mean_fractions.push_back(own.cells(0, t) / own.cells(2, 0));
    sums.rich_spots.push_back(static_cast<Index>(own.cells(1, t)));
  }
  return sums;
}

Table expected_shares(const Table& centres, const Table& pooled) {
  Table shares(centres.rows, pooled.columns);
  for (Index k = 0; k < centres.rows; ++k) {
    for (Index t = 0; t < pooled.rows; ++t) {
      for (Index g = 0; g < pooled.columns; ++g) shares(k, g) += centres(k, t) * pooled(t, g);
    }
  }
  return shares;
}

}  // namespace spotwise

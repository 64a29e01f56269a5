#include "methods/study/count_sums.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"

namespace spotwise {
namespace {

constexpr double fraction_unit = 0x1p30;

Index rounded(double positive) { return static_cast<Index>(positive + 0.5); }  // NOLINT(*-incorrect-roundings)

/// Calls `visit(replicate, rows, counts)` on each piece of this rank's spots.
template <class Visit>
void stream(const StudySpots& spots, const GeneMaps& genes, const Progress& progress, const Visit& visit) {
  const Range own = spots.tissue.layout().own();
  spots.tissue.layout().comm().together([&] {
    Counts counts;
    Index done = 0;
    for (Index r = 0; r < std::ssize(spots.design.replicates); ++r) {
      for (const Range rows : spots.pieces_of(r)) {
        spots.tissue.read_counts(indices_of({own.begin + rows.begin, own.begin + rows.end}), genes, counts);
        visit(r, rows, counts);
        progress(done += rows.size(), own.size());
      }
    }
  });
}

/// Calls `visit(spot, depth, gene, count)` on the used spots' counts. Each thread has genes of its own.
template <class Visit>
void for_each_count(const StudySpots& spots, Range rows, const Counts& counts, const Visit& visit) {
  const SmallIndex* columns = counts.rows.columns.data();
  run_host_tasks(host_threads(), [&](Index task) {
    const Range genes = even_part(counts.rows.num_columns, host_threads(), task);
    for (Index i = 0; i < rows.size(); ++i) {
      if (!spots.is_used(rows.begin + i)) continue;
      const Range entries = counts.rows.entries(i);
      Index e = std::lower_bound(columns + entries.begin, columns + entries.end, genes.begin) - columns;
      for (; e < entries.end && columns[e] < genes.end; ++e)
        visit(rows.begin + i, counts.totals[i], columns[e], counts.rows.values[e]);
    }
  });
}

void add_scaled(double factor, std::span<const Real> p, Index* __restrict sums) {
  for (std::size_t t = 0; t < p.size(); ++t) sums[t] += rounded(factor * p[t]);
}

void add_outer_product(double factor, std::span<const Real> p, Index* sums) {
  for (std::size_t t = 0; t < p.size(); ++t) add_scaled(factor * p[t], p, sums + t * p.size());
}

}  // namespace

StudySums sum_study(const StudySpots& spots, const GeneMaps& genes, const Progress& progress) {
  constexpr double unit = 0x1p16;
  constexpr double most_counts = 1e14;  // in that unit, they fit 63 bits
  const Communicator& comm = spots.tissue.layout().comm();
  const Index types = spots.rna.columns;
  TableOf<Index> response(genes.num_columns(), types);
  TableOf<Index> gram(types, types);
  double own_counts = 0;
  stream(spots, genes, progress, [&](Index /*replicate*/, Range rows, const Counts& counts) {
    for (const Real depth : counts.totals) own_counts += depth;
    if (own_counts > most_counts) return;
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (spots.is_used(i))
        add_outer_product(unit * counts.totals[i - rows.begin], spots.rna.row(i), gram.values.data());
    }
    for_each_count(spots, rows, counts, [&](Index i, Real /*depth*/, Index g, Real count) {
      add_scaled(unit * count, spots.rna.row(i), &response(g, 0));
    });
  });
  if (static_cast<double>(comm.sum(rounded(std::min(own_counts, 2 * most_counts)))) > most_counts) {
    refuse("the study has more counts in all than the limit of {}", most_counts);
  }
  return {add_over_ranks(comm, std::move(response), unit), add_over_ranks(comm, std::move(gram), unit)};
}

ReplicateCounter::ReplicateCounter(const StudySpots& spots, const GeneMaps& genes, const Table& pooled,
                                   double total_counts, const Progress& progress)
    : spots_(spots),
      lowest_(pooled.columns, HUGE_VAL),
      unit_(std::exp2(std::floor(61 - std::log2(total_counts + 1)))),
      own_(spots.centres.size()) {
  for (Index t = 0; t < pooled.rows; ++t) {
    for (Index g = 0; g < pooled.columns; ++g) lowest_[g] = std::min<double>(lowest_[g], pooled(t, g));
  }
  Table weights;
  stream(spots, genes, progress, [&](Index r, Range rows, const Counts& counts) {
    if (own_[r].by_gene.rows == 0) {
      own_[r] = zeros(r);
      weights = expected_shares(spots.centres[r], pooled);
      for (Index e = 0; e < std::ssize(weights.values); ++e)
        weights.values[e] = static_cast<Real>(lowest_[e % weights.columns] / weights.values[e]);
    }
    add_spots(rows, counts, own_[r]);
    add_genes(rows, counts, weights, own_[r]);
  });
}

ReplicateCounter::Own ReplicateCounter::zeros(Index replicate) const {
  const Index tiles = spots_.centres[replicate].rows;
  const Index types = spots_.rna.columns;
  return {{std::ssize(lowest_), types + 1}, {tiles, std::ssize(lowest_)}, {tiles, types * types}, {3, types}};
}

void ReplicateCounter::add_spots(Range rows, const Counts& counts, Own& sums) const {
  for (Index i = rows.begin; i < rows.end; ++i) {
    const Real depth = counts.totals[i - rows.begin];
    if (!spots_.is_used(i) || depth == 0) continue;
    add_outer_product(unit_ * depth, spots_.rna.row(i), &sums.tile_grams(spots_.tiles[i], 0));
    add_scaled(fraction_unit, spots_.cells.row(i), &sums.cells(0, 0));
    for (Index t = 0; t < spots_.cells.columns; ++t) sums.cells(1, t) += spots_.cells(i, t) > 0.3F ? 1 : 0;
    ++sums.cells(2, 0);
  }
}

void ReplicateCounter::add_genes(Range rows, const Counts& counts, const Table& weights, Own& sums) const {
  for_each_count(spots_, rows, counts, [&](Index i, Real depth, Index g, Real count) {
    const double weighted = unit_ * count * weights(spots_.tiles[i], g);
    add_scaled(weighted, spots_.rna.row(i), &sums.by_gene(g, 0));
    sums.by_gene(g, spots_.rna.columns) += rounded(weighted * (count / depth));
    sums.tile_counts(spots_.tiles[i], g) += rounded(unit_ * count);
  });
}

ReplicateSums ReplicateCounter::take(Index replicate) {
  const Communicator& comm = spots_.tissue.layout().comm();
  const Index types = spots_.rna.columns;
  Own own = own_[replicate].by_gene.rows > 0 ? std::exchange(own_[replicate], {}) : zeros(replicate);
  const DoubleTable by_gene = add_over_ranks(comm, std::move(own.by_gene), unit_);
  ReplicateSums sums;
  sums.response = DoubleTable(by_gene.rows, types);
  for (Index g = 0; g < by_gene.rows; ++g) {
    for (Index t = 0; t < types; ++t) sums.response(g, t) = by_gene(g, t) / lowest_[g];
    sums.squares.push_back(by_gene(g, types) / lowest_[g]);
  }
  sums.tile_counts = add_over_ranks(comm, std::move(own.tile_counts), unit_);
  sums.tile_grams = add_over_ranks(comm, std::move(own.tile_grams), unit_);
  comm.add_up(own.cells.values);
  sums.spots = own.cells(2, 0);
  if (sums.spots < types + 2) {
    refuse("the replicate '{}' has only {} spots with counts; take it out of the sheet",
           spots_.design.replicates[replicate].name, sums.spots);
  }
  for (Index t = 0; t < types; ++t) {
    sums.mean_fractions.push_back(static_cast<double>(own.cells(0, t)) / fraction_unit /
                                  static_cast<double>(sums.spots));
    sums.rich_spots.push_back(own.cells(1, t));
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

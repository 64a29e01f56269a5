#include "methods/study/study_spots.hpp"

#include "base/error.hpp"
#include "base/host_tasks.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

constexpr Index sampled_spots_per_tile = 30;

/// Some of a replicate's compositions, in input order, on every rank.
Table sample_compositions(const StudySpots& spots, Index replicate, Index wanted, std::uint64_t seed) {
  const Layout& layout = spots.tissue.layout();
  std::vector<Index> used;
  for (const Range piece : spots.pieces_of(replicate)) {
    std::ranges::copy_if(indices_of(piece), std::back_inserter(used), [&](Index i) { return spots.is_used(i); });
  }
  const Index total = layout.comm().sum(std::ssize(used));
  Table points(0, spots.rna.columns);
  for (const Index i : used) {
    if (Random(seed, Purpose::composition_sample, layout.own().begin + i).below(total) >= wanted) continue;
    points.values.insert(points.values.end(), spots.rna.row(i).begin(), spots.rna.row(i).end());
  }
  points.values = layout.comm().gather_all(points.values);
  points.rows = std::ssize(points.values) / points.columns;
  return points;
}

}  // namespace

std::vector<Range> StudySpots::pieces_of(Index replicate) const {
  const Range own = tissue.layout().own();
  const auto place = [&](Index row) { return std::clamp(row, own.begin, own.end) - own.begin; };
  std::vector<Range> pieces;
  for (const Index sample : design.replicates[replicate].samples) {
    const Range rows = tissue.rows_of(sample);
    for_each_piece({place(rows.begin), place(rows.end)}, 4096, [&](Range piece) { pieces.push_back(piece); });
  }
  return pieces;
}

void check_replicates(const Design& design, Index types, TissueReader& tissue, const GeneMaps& genes,
                      const Table* fractions) {
  const Index needed = types + 2;
  const Range own = tissue.layout().own();
  std::vector<Index> filled(design.replicates.size());
  tissue.layout().comm().together([&] {
    for (std::size_t r = 0; r < filled.size(); ++r) {
      for (const Index sample : design.replicates[r].samples) {
        const Range rows = tissue.rows_of(sample);
        std::vector<Index> usable;
        for (Index row = std::max(rows.begin, own.begin); row < std::min(rows.end, own.end); ++row) {
          if (fractions == nullptr || !std::isnan((*fractions)(row - own.begin, 0))) usable.push_back(row);
        }
        filled[r] += tissue.count_filled(usable, genes, needed);
      }
    }
  });
  tissue.layout().comm().add_up(filled);
  for (std::size_t r = 0; r < filled.size(); ++r) {
    if (filled[r] >= needed) continue;
    refuse("the replicate '{}' has {} spots with counts, and {} types need at least {}; take it out of the sheet",
           design.replicates[r].name, filled[r], types, needed);
  }
}

StudySpots tile_spots(TissueReader& tissue, const Design& design, const Table& cells, const std::vector<Real>& sizes,
                      Index tiles, std::uint64_t seed) {
  StudySpots spots{tissue, design, cells, cells, std::vector<SmallIndex>(cells.rows), {}};
  for (Index i = 0; i < cells.rows; ++i) {
    Real total = 0;
    for (Index t = 0; t < cells.columns; ++t) total += spots.rna(i, t) *= sizes[t];
    for (Index t = 0; t < cells.columns; ++t) spots.rna(i, t) /= total;
  }
  const Index replicates = std::ssize(design.replicates);
  for (Index r = 0; r < replicates; ++r)
    spots.centres.push_back(sample_compositions(spots, r, sampled_spots_per_tile * tiles, seed));
  run_host_tasks(replicates, [&](Index r) {
    spots.centres[r] = find_centres(spots.centres[r], tiles, Random(seed, Purpose::composition_centres, r));
  });
  for (Index r = 0; r < replicates; ++r) {
    const std::vector<Range> pieces = spots.pieces_of(r);
    run_host_tasks(std::ssize(pieces), [&](Index p) {
      for (Index i = pieces[p].begin; i < pieces[p].end; ++i)
        spots.tiles[i] = nearest_centre(spots.centres[r], spots.rna.row(i));
    });
  }
  return spots;
}

}  // namespace spotwise

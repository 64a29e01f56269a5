#include "methods/study/study_spots.hpp"

#include "base/host_tasks.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {

Table sample_rows(const Layout& layout, const Table& own, const std::vector<Index>& listed, Index wanted,
                  std::uint64_t seed, Purpose purpose) {
  const Index total = layout.comm().sum(std::ssize(listed));
  Table points(0, own.columns);
  for (const Index i : listed) {
    if (Random(seed, purpose, layout.own().begin + i).below(total) >= wanted) continue;
    points.values.insert(points.values.end(), own.row(i).begin(), own.row(i).end());
  }
  points.values = layout.comm().gather_all(points.values);
  points.rows = std::ssize(points.values) / points.columns;
  return points;
}

StudySpots tile_spots(TissueReader& tissue, const StudyPlan& plan, const Fractions& fractions,
                      const std::vector<Real>& sizes, const StudyOptions& options) {
  constexpr Index sampled_spots_per_tile = 30;
  const std::uint64_t seed = options.sampling.seed;
  const Table& cells = fractions.values;
  const auto likelihood = std::ranges::find(fractions.layers, "likelihood", &Fractions::Layer::name);
  const bool has_likelihood =
      likelihood != fractions.layers.end() && likelihood->values.values.size() == cells.values.size();
  StudySpots spots{tissue, cells, has_likelihood ? likelihood->values : cells, {}, std::vector<SmallIndex>(cells.rows),
                   {}};
  for (Index i = 0; i < cells.rows; ++i) {
    Real total = 0;
    for (Index t = 0; t < cells.columns; ++t) total += spots.rna(i, t) *= sizes[t];
    for (Index t = 0; t < cells.columns; ++t) spots.rna(i, t) /= total;
  }
  const Index replicates = std::ssize(plan.design.replicates);
  for (Index r = 0; r < replicates; ++r) {
    std::vector<Index>& members = spots.members.emplace_back(plan.spots_of(tissue, r));
    std::erase_if(members, [&](Index i) { return std::isnan(cells(i, 0) + spots.rna(i, 0)); });
    spots.centres.push_back(sample_rows(tissue.layout(), spots.rna, members, sampled_spots_per_tile * options.tiles,
                                        seed, Purpose::composition_sample));
  }
  run_host_tasks(replicates, [&](Index r) {
    spots.centres[r] = find_centres(spots.centres[r], options.tiles, Random(seed, Purpose::composition_centres, r));
  });
  for (Index r = 0; r < replicates; ++r) {
    run_host_tasks({0, std::ssize(spots.members[r])}, 4096, [&](Range part) {
      for (const Index i : std::span(spots.members[r]).subspan(part.begin, part.size()))
        spots.tiles[i] = nearest_centre(spots.centres[r], spots.rna.row(i));
    });
  }
  return spots;
}

}  // namespace spotwise

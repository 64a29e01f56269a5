#pragma once
#include "base/job_size.hpp"
#include "base/parallel/row_shuffle.hpp"
#include "methods/details/niches.hpp"
#include "pipeline/tissue_links.hpp"

// The fractions around each spot: those of its neighbours, and the wide ones of itself, its neighbours and theirs.
namespace spotwise {

class Surroundings {
 public:
  /// The estimator's `curve`, if it made one, saves sorting and linking the spots again. The others must outlive it.
  Surroundings(const TissueReader& tissue, const Estimates& estimates, const Model& model, Workspace space,
               std::shared_ptr<PlacedCurve> curve = {});

  /// A bin smaller than a cell has the same cell in its neighbours. In their place it takes the ring of cells around
  /// that, and its wide surroundings reach about two cells further. Collective.
  void show_to(NicheFinder& niches);
  /// The neighbours' fractions of segmented cells, in input order. A row sums to 1, or is zero if nothing is there. A
  /// cell without counts is still one of the tissue's. Any `niches` are shown the same cells. Collective.
  [[nodiscard]] RowStore find_near_cells(NicheFinder* niches);

 private:
  void place(bool with_empty_spots);
  [[nodiscard]] SpatialEdgeOptions choose_edges();
  void work_through(bool in_rings, NicheFinder* niches, RowShuffle* near_cells);

  const TissueReader& tissue_;
  const Estimates& estimates_;
  const Model& model_;
  Workspace space_;
  std::shared_ptr<PlacedCurve> curve_;
};

/// A tile's fractions and their two means, with the graph's links. The fractions are set aside in both orders, and some
/// jobs keep the likelihood's too.
[[nodiscard]] inline double surroundings_bytes(const JobSize& size) {
  return size.tile_spots * (3 * real_bytes * size.types + 130) + size.stored_bytes(3) +
         (spot_bytes + 20) * size.own_spots;
}

}  // namespace spotwise

#pragma once
#include <array>

#include "base/parallel/layout.hpp"
#include "data/spot.hpp"

// Finds the other ranks' spots that lie within some reach of this rank's.
namespace spotwise {

/// Searches look this much further than needed, so that rounding cannot hide a tie or a spot at the limit.
inline constexpr double search_margin = 1 + 1e-9;

struct Point {
  std::array<double, 3> at;
  Index node;
  SmallIndex slice;
};

/// A run of one rank's spots within one slice, and the box in which their neighbours must lie.
struct Patch {
  Range nodes;
  SmallIndex slice = 0;
  int rank = 0;
  std::array<double, 3> low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  std::array<double, 3> high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  [[nodiscard]] bool box_holds(const Point& p) const {
    const auto within = [&](int axis) { return p.at[axis] >= low[axis] && p.at[axis] <= high[axis]; };
    return p.slice == slice && within(0) && within(1) && within(2);
  }
  [[nodiscard]] bool overlaps(const Patch& o) const {
    const auto meet = [&](int axis) { return o.low[axis] <= high[axis] && low[axis] <= o.high[axis]; };
    return o.slice == slice && meet(0) && meet(1) && meet(2);
  }
};

/// A rank's spots, or a run of them, as the search sees them.
struct Space {
  const Layout& layout;
  const std::vector<Spot>& own;
  std::vector<double> stretches;  ///< Of each slice's heights.
  Index first_node = layout.own().begin;
};

template <class Visit>
void for_each_placed(const Space& spots, Range nodes, const Visit& visit) {
  for (Index node = nodes.begin; node < nodes.end; ++node) {
    const Spot& spot = spots.own[node - spots.first_node];
    if (spot.placed()) visit(Point{{spot.x, spot.y, spot.z * spots.stretches[spot.slice]}, node, spot.slice});
  }
}

/// Of some of this rank's `nodes`. `radii` are each slice's reach. Slices with NaN get no patches.
[[nodiscard]] std::vector<Patch> cut_patches(const Space& spots, const std::vector<double>& radii, Range nodes);

/// Those of the other ranks' `offered` patches that may overlap the ones `held` here. All ranks hear only of one box
/// for each rank and slice. Collective.
[[nodiscard]] std::vector<Patch> swap_patches(const Communicator& comm, const std::vector<Patch>& offered,
                                              const std::vector<Patch>& held);

/// The other ranks' spots within the boxes of this rank's patches, by ascending node. Collective.
[[nodiscard]] std::vector<Point> swap_borders(const Space& spots, const std::vector<Patch>& patches);

}  // namespace spotwise

#pragma once
#include "base/parallel/halo_plan.hpp"
#include "methods/graph/spatial_edges.hpp"

namespace spotwise {

/// Two coarser graphs over a rank's spots and the ghosts that those can reach: small squares, and large ones of three
/// by three. Square 0 of either size is blank, and stands for any that holds no spot.
struct PyramidPlan {
  static constexpr int across = 3;
  static constexpr int nine = across * across;

  /// A spot's large square, and where it lies in that, counted in small ones.
  struct Place {
    SmallIndex square = 0;
    Real x = 0;
    Real y = 0;
  };

  std::vector<Place> places;
  std::vector<Index> offsets;  ///< Of each small square's members.
  /// Own rows, or ghosts after those. They are in global order, so that a sum is the same on any number of ranks.
  std::vector<SmallIndex> members;
  std::vector<SmallIndex> children;    ///< Nine for each large square, by rows.
  std::vector<SmallIndex> neighbours;  ///< Likewise the large squares around it, with itself in the middle.
  HaloPlan halo;
};

/// A spot reads no other that lies further than two large squares along an axis.
[[nodiscard]] inline double pyramid_reach(double side) { return 2 * PyramidPlan::across * side; }

/// A small square's `side` is in pitches. Heights that differ by more than that lie in different squares, and a
/// slice without a pitch has none. Collective.
[[nodiscard]] PyramidPlan plan_pyramid(const Shared<Spot>& curve, const SliceFrames& frames, double side);

}  // namespace spotwise

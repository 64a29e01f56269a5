#pragma once
#include <array>
#include <vector>

#include "data/spot_list.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// Each slice's typical distance from a spot to the nearest other position, or NaN if it has none: the median over
/// the layout's blocks of the median within each. In a stack of sections, it is that within a section. Collective.
[[nodiscard]] std::vector<double> slice_pitches(const Curve& spots, Index num_slices);

/// Measures a slice in its pitches and from its lowest corner, so that neither the positions' unit nor their origin
/// matters.
struct SliceFrame {
  std::array<double, 3> corner{};
  double pitch = NAN;
  double section_gap = NAN;  ///< In z, if the slice is a stack of sections.

  [[nodiscard]] std::array<double, 3> place(double x, double y, double z) const {
    return {(x - corner[0]) / pitch, (y - corner[1]) / pitch, (z - corner[2]) / pitch};
  }
};

using SliceFrames = std::vector<SliceFrame>;

/// Collective.
[[nodiscard]] SliceFrames slice_frames(const Curve& spots, Index num_slices);
[[nodiscard]] inline SliceFrames slice_frames(const Shared<Spot>& spots, Index num_slices) {
  return slice_frames(as_curve(spots), num_slices);
}
/// This rank's spots in those frames. Collective.
[[nodiscard]] std::vector<Spot> in_pitches(const Shared<Spot>& spots, Index num_slices);

/// Edges from each of this rank's spots to its nearest in the same slice, wherever they are held. Nodes are places
/// along the `curve`. Ties go to the lower node. Spots at one position use up each other's
/// places but are not linked, since a pile usually stands for missing positions. Sections count as a pitch
/// apart at least, or a spot's nearest would all lie above and below it; and their spots get two more. Collective.
[[nodiscard]] std::vector<Edge> spatial_edges(const Shared<Spot>& curve, const SliceFrames& frames,
                                              const SpatialEdgeOptions& options);

}  // namespace spotwise

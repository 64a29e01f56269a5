#pragma once
#include <vector>

#include "base/parallel/layout.hpp"
#include "data/spot.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// Each slice's typical distance from a spot to the nearest other position, or NaN if it has none: the median over
/// the layout's blocks of the median within each. Collective.
[[nodiscard]] std::vector<double> slice_pitches(const Shared<Spot>& spots, Index num_slices);

/// Edges from each of this rank's spots to its nearest in the same slice, wherever they are held. `spots` must be in
/// curve order, and nodes are places in it. Ties go to the lower node. Spots at one position use up each other's
/// places but are not linked, since a pile usually stands for missing positions. Collective.
[[nodiscard]] std::vector<Edge> spatial_edges(const Shared<Spot>& spots, Index num_slices,
                                              const SpatialEdgeOptions& options);

}  // namespace spotwise

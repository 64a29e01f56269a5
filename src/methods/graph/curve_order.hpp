#pragma once
#include <cstdint>

#include "data/spot_list.hpp"

namespace spotwise {

/// How far along the Hilbert curve of a 2³² × 2³² grid a cell lies.
[[nodiscard]] std::uint64_t hilbert_distance(std::uint32_t x, std::uint32_t y);

/// Sorts the ranks' spots by slice, then along a Hilbert curve, then by input row, and
/// deals them out to `owners`. Any run of the result is a compact patch of tissue, whatever the input's order. Unplaced
/// spots end their slice. Collective.
[[nodiscard]] Curve order_along_curve(const Communicator& comm, Range owners, const SpotList& spots, Index num_slices);

}  // namespace spotwise

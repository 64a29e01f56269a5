#pragma once
#include <cstdint>
#include <vector>

#include "base/parallel/layout.hpp"
#include "data/spot.hpp"

namespace spotwise {

/// How far along the Hilbert curve of a 2³² × 2³² grid a cell lies.
[[nodiscard]] std::uint64_t hilbert_distance(std::uint32_t x, std::uint32_t y);

/// Sorts the ranks' spots by slice, then along a Hilbert curve, then by input row, and
/// deals them out to `owners`. Any run of the result is a compact patch of tissue, whatever the input's order. Unplaced
/// spots end their slice. Collective.
[[nodiscard]] Shared<Spot> order_along_curve(const Communicator& comm, Range owners, const std::vector<Spot>& spots,
                                             Index num_slices);

}  // namespace spotwise

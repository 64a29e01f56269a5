#pragma once
#include "base/host_arrays.hpp"
#include "spotwise/model.hpp"

// Sizes turn a spot's abundances into fractions of cells.
namespace spotwise {

/// The sizes under which a cell brings a spot the square root of the counts that it would yield on this platform. Depth
/// overstates a type's RNA: the root beat both the depth itself and no correction.
[[nodiscard]] std::vector<Real> cell_sizes(const Calibration& calibration, const std::vector<Real>& reference_depths);

/// Moves the sizes `weight` of the way to what the tissue shows: if a type is larger than was thought, a spot with more
/// of it than the next spot seems to hold more cells. `fractions` (spots × types) and `depths` follow the spots'
/// positions, so that differences between regions and slices drop out.
[[nodiscard]] std::vector<Real> refine_cell_sizes(const Calibration& calibration, const Table& fractions,
                                                  const std::vector<Real>& depths, double weight);

}  // namespace spotwise

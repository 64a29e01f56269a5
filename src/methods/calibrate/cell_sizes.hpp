#pragma once
#include "base/host_arrays.hpp"
#include "spotwise/model.hpp"

// Sizes turn a spot's abundances into fractions of cells.
namespace spotwise {

/// The sizes under which a cell brings a spot a power of the counts that it would yield on this platform. The power
/// falls from 1 to a half as `platform_evidence` rises to 1, since another platform's depths overstate a type's RNA.
[[nodiscard]] std::vector<Real> cell_sizes(const Calibration& calibration, const std::vector<Real>& reference_depths,
                                           double platform_evidence);

/// Moves the sizes `weight` of the way to what the tissue shows: if a type is larger than was thought, a spot with more
/// of it than the next spot seems to hold more cells. `fractions` (spots × types) and `depths` follow the spots'
/// positions, so that differences between regions and slices drop out.
[[nodiscard]] std::vector<Real> refine_cell_sizes(const Calibration& calibration, const Table& fractions,
                                                  const std::vector<Real>& depths, double weight);

}  // namespace spotwise

#pragma once
#include "spotwise/calibrate/calibration.hpp"
#include "spotwise/core/views.hpp"
#include "spotwise/parallel/layout.hpp"

// A spot holds few cells, so a real type is missing from some spots and varies between them. No platform factor can
// imitate that, and so it tells real types from what the fit only reads into the counts. All are collective, and
// `fractions` are this rank's spots × types.
namespace spotwise {

/// Types × types: entry (j, k) is the fraction of type k that even spots without it show, for each unit of type j. It
/// comes from a quantile regression of each type on the others, with no negative weights.
[[nodiscard]] Table estimate_leaks(const Layout& spots, const Matrix& fractions);

/// Moves the profiles of `calibration` so that they explain those leaks, and returns the part of them that is now the
/// other types' signal. Not collective.
Table absorb_leaks(const Table& leaks, Calibration& calibration);

/// Sets the doubt and reach of the types that vary too little to be there. Where one type makes up most of the tissue,
/// so that little varies at all, a spot is taken to hold at most `max_cells` cells.
void doubt_flat_types(const Layout& spots, const Matrix& fractions, Index max_cells, Calibration& calibration);

}  // namespace spotwise

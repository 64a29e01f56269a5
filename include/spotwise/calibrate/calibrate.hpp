#pragma once
#include "spotwise/calibrate/calibration.hpp"
#include "spotwise/core/run_log.hpp"
#include "spotwise/genes/cells.hpp"
#include "spotwise/parallel/layout.hpp"

namespace spotwise {

/// Fits a Calibration to a sample of spots by `steps` multiplicative updates, of which the first fifth move only the
/// abundances. The sample is held dense. Collective.
[[nodiscard]] Calibration calibrate(const Cells& cells, const Layout& spots, const SparseRows& own_spots, Index steps,
                                    const Progress& progress);

/// The median of the spots' total counts, and at least 1. Collective.
[[nodiscard]] Real median_depth(const Communicator& comm, const SparseRows& own_spots);

}  // namespace spotwise

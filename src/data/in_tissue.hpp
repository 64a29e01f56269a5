#pragma once
#include "base/run_log.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// Spots on bare glass have only ambient counts. If obs/in_tissue marks any, they are read as empty from now on, so
/// that they get no fractions and yet keep their rows.
/// @throws InputError if it marks all.
void blank_spots_outside_tissue(Dataset& data, RunLog& log);

}  // namespace spotwise

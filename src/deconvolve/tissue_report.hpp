#pragma once
#include "spotwise/deconvolve/sequel.hpp"

namespace spotwise {

/// On the root, what the report says of the fit: its doubts, the training curves, and the markers and nearest
/// neighbours of a few thousand spots, whose counts it reads again. Collective.
[[nodiscard]] Json describe_fit(const Model& model, const Deconvolved& run);

}  // namespace spotwise

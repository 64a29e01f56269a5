#pragma once
#include "base/host_arrays.hpp"
#include "base/parallel/layout.hpp"
#include "base/views.hpp"
#include "spotwise/model.hpp"

// A spot holds few cells, so a real type is missing from some spots. What even those spots show of it is part of the
// other types' profiles: transcripts that spilled over, or a shifted cell state.
namespace spotwise {

/// Types × types: entry (j, k) is the fraction of type k that even spots without it show, for each unit of type j. It
/// comes from a quantile regression of each type on the others, with no negative weights. `fractions` are this rank's
/// spots × types. Collective.
[[nodiscard]] Table estimate_spillover(const Layout& spots, const Matrix& fractions);

/// Adds that spillover to the profiles of `calibration`.
void absorb_spillover(const Table& spillover, Calibration& calibration);

}  // namespace spotwise

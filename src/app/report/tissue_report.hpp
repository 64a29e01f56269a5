#pragma once
#include "pipeline/review.hpp"

namespace spotwise {

/// What the report shows of the fit: the types that are too alike, the training curves, and those spots' markers and
/// nearest neighbours.
[[nodiscard]] Json describe_fit(const Model& model, const ReviewedSpots& some);

}  // namespace spotwise

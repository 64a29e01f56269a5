#pragma once
#include "formats/json.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// The verdict on the reference and its evidence, as run.json has them.
[[nodiscard]] Json describe_verdict(const Diagnosis& diagnosis);

/// What the report shows of a fit: that verdict, the findings, the training curves, and the reviewed spots' markers and
/// embedding. On the first rank.
[[nodiscard]] Json describe_fit(const Diagnosis& diagnosis);

}  // namespace spotwise

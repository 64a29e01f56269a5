#pragma once
#include "methods/calibrate/profiles.hpp"

namespace spotwise {

/// Types × types: the mean squared log ratio of two types' shares of those genes. A gene counts by how common it is in
/// the two, and how well the reference measured it.
[[nodiscard]] DoubleTable squared_distances(const ReferenceProfiles& reference, const std::vector<Index>& genes);

/// From those, the correlation between two types' departures from the reference. It is positive semi-definite.
[[nodiscard]] DoubleTable kinship(const DoubleTable& squared_distances);

}  // namespace spotwise

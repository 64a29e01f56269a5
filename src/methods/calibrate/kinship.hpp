#pragma once
#include "methods/calibrate/profiles.hpp"

namespace spotwise {

/// Both are types × types. A gene counts by how common it is in the two, and how well the reference measured it.
struct TypeDistances {
  DoubleTable squared;  ///< The mean squared log ratio of two types' shares.
  DoubleTable noise;    ///< What counting alone would make of that.
};

[[nodiscard]] TypeDistances measure_distances(const ReferenceProfiles& reference, const std::vector<Index>& genes);

/// The correlation between two types' departures from the reference. It is positive semi-definite.
[[nodiscard]] DoubleTable kinship(const DoubleTable& squared_distances);

}  // namespace spotwise

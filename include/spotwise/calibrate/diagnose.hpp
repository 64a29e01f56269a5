#pragma once
#include <cstdint>

#include "spotwise/calibrate/calibration.hpp"

// Signs that a fit should not be believed. They take a few thousand spots on one rank.
namespace spotwise {

/// How much better the reference's types explain the spots than the same types with like genes swapped. Under about
/// 1.8, the reference is probably of another tissue.
[[nodiscard]] double reference_gain(const Calibration& calibration, const SparseRows& spots, std::uint64_t seed);

struct TypePair {
  Index first;
  Index second;
  double error;  ///< The standard error of their split in a spot made of only those two.
};

/// The pairs whose split counting noise alone leaves uncertain by over 0.2 at that depth, worst first.
[[nodiscard]] std::vector<TypePair> find_confusable_types(const Calibration& calibration, double depth);

/// A type's best markers in the reference that this platform reads well, best first.
[[nodiscard]] std::vector<SmallIndex> find_markers(const Calibration& calibration, Index type, Index count);

}  // namespace spotwise

#pragma once
#include "base/host_arrays.hpp"
#include "spotwise/model.hpp"

// How well this platform tells the types apart, and by which genes.
namespace spotwise {

struct TypePair {
  Index first;
  Index second;
  double error;  ///< The standard error of their split in a spot made of only those two.
};

/// The pairs whose split counting noise alone leaves uncertain by over 0.2 at that depth, worst first.
[[nodiscard]] std::vector<TypePair> find_confusable_types(const Calibration& calibration, double depth);

/// A type's best markers in the reference that this platform reads well, best first.
[[nodiscard]] std::vector<Index> find_markers(const Calibration& calibration, Index type, Index count);

}  // namespace spotwise

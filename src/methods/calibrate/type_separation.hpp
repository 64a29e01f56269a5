#pragma once
#include "methods/calibrate/kinship.hpp"
#include "spotwise/model.hpp"

// How well the reference tells its types apart, and by which genes. The shifted profiles have no say in this, as they
// were fitted to the very spots that they would be judged on.
namespace spotwise {

struct TypeSeparation {
  std::vector<double> noise;  ///< The variance of each type's log shares, over the genes that matter.
  TypeDistances distances;
};

[[nodiscard]] TypeSeparation measure_separation(const Model& model);

/// The groups of two or more types that cannot be told apart, in the reference or in a spot of that depth.
[[nodiscard]] std::vector<std::vector<Index>> group_similar_types(const Model& model, const TypeSeparation& separation,
                                                                  double depth);

/// A type's best markers in the reference that this platform reads well, best first.
[[nodiscard]] std::vector<Index> find_markers(const Calibration& calibration, Index type, Index count);

}  // namespace spotwise

#pragma once
#include "spotwise/model.hpp"

namespace spotwise {

/// Points from 0 to 1, with a coordinate for each class.
struct LabelledPoints {
  Table points;
  std::vector<SmallIndex> classes;
  std::vector<Real> class_weights;  ///< Each is shared among its points.
};

/// The logits of the classes. With few points, each class's follows its own coordinate.
[[nodiscard]] Affine fit_softmax_regression(const LabelledPoints& examples);

}  // namespace spotwise

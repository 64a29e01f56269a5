#pragma once
#include "base/host_arrays.hpp"
#include "base/random.hpp"

namespace spotwise {

/// At most `count` centres of the rows of `points`, by k-means from a k-means++ start.
[[nodiscard]] Table find_centres(const Table& points, Index count, Random random);

/// Ties go to the lower centre.
[[nodiscard]] SmallIndex nearest_centre(const Table& centres, std::span<const Real> point);
/// The same for each row, up to rounding, and much faster.
[[nodiscard]] std::vector<SmallIndex> nearest_centres(const Table& centres, const Table& points);
/// Likewise in a kernel, for all of a tissue's spots. A host task cannot launch one.
[[nodiscard]] std::vector<SmallIndex> assign_to_centres(const Table& centres, const Table& points);

}  // namespace spotwise

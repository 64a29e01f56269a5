#pragma once
#include "spotwise/types.hpp"

namespace spotwise {

/// Each row's place along the first two principal components.
[[nodiscard]] Table principal_plane(const Table& points);

}  // namespace spotwise

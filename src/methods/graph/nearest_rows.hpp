#pragma once
#include "base/host_arrays.hpp"

namespace spotwise {

struct NearestRows {
  TableOf<SmallIndex> rows;  ///< Nearest first.
  Table distances;
};

/// Each row's `k` nearest others, or all if there are fewer. The cost is quadratic. Not collective.
[[nodiscard]] NearestRows find_nearest_rows(const Table& points, Index k);

}  // namespace spotwise

#pragma once
#include "spotwise/core/host_arrays.hpp"

namespace spotwise {

struct Intervals {
  Table lower;
  Table upper;
};

/// 90% intervals of spots × types fractions. They widen with the GCN's RMSE on held-out pseudo-spots, which says how
/// hard these types are to tell apart at this depth. Real tissue is harder than its twin, so the constants come from
/// tissues with known truth (docs/method.md). NaN stays NaN.
[[nodiscard]] Intervals fraction_intervals(const Table& fractions, double twin_rmse);

}  // namespace spotwise

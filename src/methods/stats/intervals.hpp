#pragma once
#include "base/host_arrays.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

struct Intervals {
  Table lower;
  Table upper;
};

/// What makes spots' fractions more or less certain.
struct SpotEvidence {
  std::span<const Real> depths;
  std::span<const Real> misfit;
  double agreement = 1;  ///< Of the reference with the whole tissue, from 0 to 1.
};

/// 90% intervals of spots × types fractions. They widen with the likelihood's variance for that type at that depth, the
/// type's rarity, the spot's misfit and the reference's. A real tissue's errors are mostly not counting noise, so how
/// much each of these counts was fitted to tissues with known truth (docs/method.md). NaN stays NaN.
/// With each type's group in `groups`, the fractions are of those.
[[nodiscard]] Intervals fraction_intervals(const Calibration& calibration, const Table& fractions,
                                           const SpotEvidence& evidence, std::span<const SmallIndex> groups = {});

}  // namespace spotwise

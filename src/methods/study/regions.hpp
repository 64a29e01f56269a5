#pragma once
#include "methods/study/study_plan.hpp"

namespace spotwise {

inline constexpr Index most_blocks = 8;  ///< Of a region. Smaller ones would share more of what varies in space.

/// Cuts each replicate into its regions, or along a column of numbers into its two halves. If there is only one, those
/// are cut into spatial blocks of well over `fewest_spots`. The design is still to be completed. Any `niches` take the
/// column's place. Collective.
[[nodiscard]] StudyPlan divide_into_regions(const TissueReader& tissue, const StudyPlan& whole,
                                            const StudyOptions& options, const Factor* niches, Index fewest_spots);

}  // namespace spotwise

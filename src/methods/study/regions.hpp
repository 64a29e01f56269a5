#pragma once
#include "methods/study/study_plan.hpp"

namespace spotwise {

/// Cuts each replicate into its regions, or along a column of numbers into its two halves. If there is only one, those
/// are cut into spatial blocks of well over `fewest_spots`. The design is still to be completed. Collective.
[[nodiscard]] StudyPlan divide_into_regions(const TissueReader& tissue, const StudyPlan& whole,
                                            const StudyOptions& options, Index fewest_spots);

}  // namespace spotwise

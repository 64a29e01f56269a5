#pragma once
#include "methods/study/replicate_tests.hpp"

namespace spotwise {

/// Inexact fractions blend the types' profiles, and the more so the shallower a replicate's spots are. Where depth goes
/// with the condition, that would pass for changes in hundreds of genes. A blend moves all genes by one rule, and most
/// genes do not change, so a robust regression of each replicate's profiles on the study's finds it. This takes it out.
/// Returns the mean of what it took under each condition, as types × genes.
[[nodiscard]] std::vector<DoubleTable> unmix_types(const Design& design, std::vector<ReplicateFit>& fits);

}  // namespace spotwise

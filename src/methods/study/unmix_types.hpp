#pragma once
#include "methods/study/design.hpp"
#include "methods/study/replicate_fit.hpp"

namespace spotwise {

/// Inexact fractions blend the types' profiles, and the more so the shallower a replicate's spots are. Where depth goes
/// with the condition, that would pass for changes in hundreds of genes. A blend moves all genes by one rule, and most
/// genes do not change, so a robust regression of each replicate's profiles on the study's finds it. This takes it out.
/// Returns what it took from each contrast, as types × genes.
[[nodiscard]] std::vector<DoubleTable> unmix_types(const Design& design, std::vector<ReplicateFit>& fits);

/// What is left of the blend differs from gene to gene. This adds it to the variances, where it matters for a type that
/// has little of a gene which another has much of.
void add_leak_noise(std::vector<ReplicateFit>& fits);

}  // namespace spotwise

#pragma once
#include <vector>

#include "spotwise/core/host_arrays.hpp"

namespace spotwise {

/// The mixture of `profiles` (types × genes, all positive) that best explains a tissue's summed counts, up to a
/// factor. The fit is on the log scale under Huber's loss, as each gene's unknown efficiency is a heavy-tailed error.
[[nodiscard]] std::vector<Real> bulk_composition(const std::vector<double>& gene_totals, const Table& profiles);

/// weights · profiles
[[nodiscard]] std::vector<double> mix_profiles(const std::vector<Real>& weights, const Table& profiles);

}  // namespace spotwise

#pragma once
#include <vector>

#include "spotwise/core/host_arrays.hpp"

namespace spotwise {

/// Blends each type's gene shares with a little of their average, as spots hold ambient RNA.
[[nodiscard]] Table with_ambient(const Table& shares);

/// The mixture of `profiles` (types × genes, all positive) that best explains a tissue's summed counts, up to a
/// factor. The fit is on the log scale under Huber's loss, as each gene's unknown efficiency is a heavy-tailed error.
[[nodiscard]] std::vector<Real> bulk_composition(const std::vector<double>& gene_totals, const Table& profiles);

/// weights · profiles
[[nodiscard]] std::vector<double> mix_profiles(const std::vector<Real>& weights, const Table& profiles);

}  // namespace spotwise

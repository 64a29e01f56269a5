#pragma once
#include <span>

#include "methods/calibrate/mixed_model.hpp"

// Slices read genes with efficiencies of their own, which would pass for differences in composition.
namespace spotwise {

/// Types × genes, summing to 1: the summed counts of all slices, split among the reference's types.
[[nodiscard]] Table split_among_types(const std::vector<double>& gene_totals, const ReferenceProfiles& reference,
                                      const MixedModelOptions& options);

/// Each gene's efficiency in one slice, against the `pooled` counts that split_among_types() gave. The slice's
/// composition is fitted with its totals first. What that leaves is shrunk by how much of it counting noise explains,
/// so a slice that differs only in composition gets factors of 1.
[[nodiscard]] std::vector<Real> slice_efficiencies(std::span<const double> gene_totals, const Table& pooled);

}  // namespace spotwise

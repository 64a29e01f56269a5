#pragma once
#include "base/parallel/communicator.hpp"
#include "methods/discover/factorise.hpp"

// Fractions without a reference, as types × spots.
namespace spotwise {

/// The consensus of several factorisations that err differently, with the commonest type first. There must be more
/// genes than `types`, and twice as many spots.
[[nodiscard]] Eigen::MatrixXf discover_types(const Eigen::MatrixXf& counts, Index types, std::uint64_t seed);

/// `markers` has each type's genes, at least one, and all with counts.
[[nodiscard]] Eigen::MatrixXf follow_markers(const SparseRows& spots, const std::vector<Index>& varying,
                                             const Parcels<Index>& markers);

}  // namespace spotwise

#pragma once
#include "methods/calibrate/profiles.hpp"

namespace spotwise {

/// All are types × types. A gene counts by how common it is in the two, and how well the reference measured it.
struct TypeDistances {
  DoubleTable squared;       ///< The mean squared log ratio of two types' shares.
  DoubleTable beyond_noise;  ///< That, less what two samples of one type would show.
  DoubleTable likeness;      ///< From 1, where they may be one type, to 0.
};

/// So many informative genes are enough to compare types on.
inline constexpr Index compared_genes = 320;

[[nodiscard]] TypeDistances measure_distances(const ReferenceProfiles& reference, const std::vector<Index>& genes);

/// Types × types: near 1 where the reference is good enough to show that two types are one, and else near 0.
[[nodiscard]] DoubleTable measure_sameness(const ReferenceProfiles& reference, const Cells& cells);

/// Such types get the same shares. What parts them is the reference's noise, by which a fit would deal
/// the tissue's states out between them.
[[nodiscard]] ReferenceProfiles pool_same_types(ReferenceProfiles reference, const DoubleTable& sameness);

/// The correlation between two types' departures from the reference. It is positive semi-definite.
[[nodiscard]] DoubleTable kinship(const DoubleTable& squared_distances);

}  // namespace spotwise

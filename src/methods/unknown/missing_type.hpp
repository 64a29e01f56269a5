#pragma once
#include <array>

#include "methods/calibrate/expression_clusters.hpp"

// The search for a cell type that the reference lacks. Free programmes are started where the known types fit worst.
// Most prove to be states of those types, and a few signs tell which are not.
namespace spotwise {

enum MissingTypeSign : std::uint8_t {
  always,    ///< 1
  dilution,  ///< How much more the known types' markers are diluted where the programme is than elsewhere.
  novelty,   ///< How high its genes' platform factors had to be without it, as a mean rank from 0 to 1.
  contrast,  ///< Between the tenths of the spots that have most and least of it, in its part of a typical gene.
  gain,      ///< The log of the share of the misfit that it mends.
  excess,    ///< How far its genes lie above their highest level in any known type, on a log scale.
  num_missing_type_signs
};

struct Programme {
  std::array<double, num_missing_type_signs> signs;
  double chance;                     ///< That it is a type, if those signs make it the likeliest.
  std::vector<Real> cluster_shares;  ///< Of each cluster's cells, roughly.
  std::vector<Index> markers;        ///< Best first.
  /// Its counts of each gene, in a cell that is like the known types' in its ordinary genes, where theirs sum to 1. It
  /// takes some work, and is filled in only on request.
  std::vector<Real> profile{};
};

/// Spots with so many entries in all are enough to search.
inline constexpr Index most_searched_entries = 4'000'000;

/// Clusters to search in. `ignored` marks genes that must not make a type. Each attempt gives others.
[[nodiscard]] ExpressionClusters cluster_for_search(const SparseRows& spots, const std::vector<bool>& ignored,
                                                    Index attempt = 0);

/// The programmes found, likeliest first; none if there are no genes to go by. `shares` are the known types × genes,
/// all positive. The first gets its profile if its chance is at least `wanted_chance`.
[[nodiscard]] std::vector<Programme> find_programmes(const ExpressionClusters& clusters, const Table& shares,
                                                     const std::vector<bool>& ignored, double wanted_chance = 2);

}  // namespace spotwise

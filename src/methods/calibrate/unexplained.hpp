#pragma once
#include "methods/calibrate/expression_clusters.hpp"

// Counts that no type of the reference can account for. `spots` are a few thousand, in all shared genes, and
// `highest_shares` gives each gene's highest share in any type.
namespace spotwise {

struct Unexplained {
  std::vector<Index> spots;  ///< Empty for the tissue as a whole.
  std::vector<Index> genes;  ///< Commonest first.
  double share = 0;          ///< Theirs, of those spots' counts.
};

/// Genes of which the tissue has ten times the share that any type has: more than platforms usually differ by.
[[nodiscard]] Unexplained find_unexplained_genes(const SparseRows& spots, const std::vector<Real>& highest_shares);

/// Groups of like spots with much of their counts in genes that no type has so much of, nor the rest of the tissue. A
/// platform would favour such genes everywhere, so these point to a type or a state that the reference lacks. The
/// largest group comes first.
[[nodiscard]] std::vector<Unexplained> find_unexplained_regions(const SparseRows& spots,
                                                                const ExpressionClusters& clusters,
                                                                const std::vector<Real>& highest_shares);

}  // namespace spotwise

#pragma once
#include "base/host_arrays.hpp"

namespace spotwise {

/// Groups of like spots, found without the reference.
struct ExpressionClusters {
  std::vector<SmallIndex> of_spot;
  DoubleTable sums;  ///< Clusters × all genes. A cluster may be empty.
};

/// The `count` genes with the most counts, most first, leaving out any without.
[[nodiscard]] std::vector<Index> commonest_genes(const SparseRows& spots, Index count);

struct ClusterOptions {
  Index most_clusters = 16;
  bool damped = false;  ///< Whether genes with more than a few counts a spot all weigh alike.
  Index attempt = 0;    ///< Each gives other clusters.
  /// A spot with fewer counts than this is grouped by half of them, and the other half is summed. Such spots are
  /// grouped largely by their noise, which the sums would otherwise show as real differences.
  Real split_depth = 0;
};

/// By k-means on the first principal components of the roots of the spots' shares of `genes`.
[[nodiscard]] ExpressionClusters cluster_by_expression(const SparseRows& spots, const std::vector<Index>& genes,
                                                       const ClusterOptions& options = {});

}  // namespace spotwise

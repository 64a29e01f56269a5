#include "methods/calibrate/expression_clusters.hpp"

#include <Eigen/Core>
#include <Eigen/QR>

#include <algorithm>

#include "methods/eigen_views.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

using Rows = RowMajorMatrix<Real>;

/// A small sample gets a cluster for every so many spots, down to `fewest_clusters`.
constexpr Index spots_per_cluster = 6;
constexpr Index fewest_clusters = 3;
constexpr Index most_clusters = 16;

Rows centred_roots(const SparseRows& spots, const std::vector<Index>& genes) {
  std::vector<Index> places(spots.num_columns, -1);
  for (Index j = 0; j < std::ssize(genes); ++j) places[genes[j]] = j;
  Rows roots = Rows::Zero(spots.rows(), std::ssize(genes));
  for (Index i = 0; i < spots.rows(); ++i) {
    for (Index e = spots.offsets[i]; e < spots.offsets[i + 1]; ++e) {
      if (places[spots.columns[e]] >= 0) roots(i, places[spots.columns[e]]) = spots.values[e];
    }
    roots.row(i) = (roots.row(i) / std::max(roots.row(i).sum(), 1e-9F)).cwiseSqrt();
  }
  return roots.rowwise() - roots.colwise().mean();
}

/// The rows' places in about the span of their first principal components, by subspace iteration.
Table project(const Rows& rows) {
  constexpr Index most_components = 12;
  constexpr int iterations = 3;
  const Index width = std::min(most_components, rows.cols());
  Eigen::MatrixXf directions(rows.cols(), width);
  Random random(0, Purpose::expression_clusters);
  for (Real& value : directions.reshaped()) value = random.bell();
  for (int n = 0; n < iterations; ++n) {
    const Eigen::MatrixXf next = rows.transpose() * (rows * directions);
    directions = next.householderQr().householderQ() * Eigen::MatrixXf::Identity(rows.cols(), width);
  }
  Table points(rows.rows(), width);
  as_matrix(points) = rows * directions;
  return points;
}

}  // namespace

std::vector<Index> commonest_genes(const SparseRows& spots, Index count) {
  const std::vector<double> totals = column_totals(spots);
  std::vector<Index> genes = highest_first(totals, count);
  std::erase_if(genes, [&](Index g) { return totals[g] == 0; });
  return genes;
}

ExpressionClusters cluster_by_expression(const SparseRows& spots, const std::vector<Index>& genes) {
  const Table points = project(centred_roots(spots, genes));
  const Index count = std::clamp(spots.rows() / spots_per_cluster, fewest_clusters, most_clusters);
  const Table centres = find_centres(points, count, Random(0, Purpose::expression_clusters, 1));
  ExpressionClusters clusters{{}, DoubleTable(centres.rows, spots.num_columns)};
  for (Index i = 0; i < spots.rows(); ++i) {
    const SmallIndex cluster = clusters.of_spot.emplace_back(nearest_centre(centres, points.row(i)));
    for (Index e = spots.offsets[i]; e < spots.offsets[i + 1]; ++e)
      clusters.sums(cluster, spots.columns[e]) += spots.values[e];
  }
  return clusters;
}

}  // namespace spotwise

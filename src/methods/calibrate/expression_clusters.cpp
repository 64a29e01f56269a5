#include "methods/calibrate/expression_clusters.hpp"

#include <Eigen/Core>
#include <Eigen/QR>

#include <algorithm>

#include "base/eigen_views.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

/// A small sample gets a cluster for every so many spots, down to `fewest_clusters`.
constexpr Index spots_per_cluster = 6;
constexpr Index fewest_clusters = 3;
constexpr double half_damped_counts = 3;

constexpr int components = 12;
using Directions = Eigen::Matrix<Real, Eigen::Dynamic, components, Eigen::RowMajor>;

/// The counts by which the spots are grouped: of a shallow one a random half, which is the same each time.
class GroupedCounts {
 public:
  GroupedCounts(const SparseRows& spots, Real least_depth)
      : spots_(spots), depths_(row_totals(spots)), least_depth_(least_depth) {}

  [[nodiscard]] bool is_split(Index spot) const { return depths_[spot] < least_depth_; }

  /// For each of the spot's entries, until the next call.
  std::span<const Real> operator()(Index spot) {
    const auto all = std::span(spots_.values).subspan(spots_.offsets[spot], spots_.entries(spot).size());
    if (!is_split(spot)) return all;
    half_.assign(all.begin(), all.end());
    Random random(0, Purpose::thinned_cells, spot);
    for (Real& kept : half_) {
      for (Real left = kept; left > 0; left -= 1)
        kept = std::max<Real>(0, kept - (random.uniform() < 0.5F ? std::min<Real>(left, 1) : 0));
    }
    return half_;
  }

 private:
  const SparseRows& spots_;
  std::vector<Real> depths_;
  Real least_depth_;
  std::vector<Real> half_;
};

/// The roots of the spots' shares of some genes, less each gene's mean. The two are kept apart, so that zeros cost
/// nothing.
class CentredRoots {
 public:
  CentredRoots(const SparseRows& spots, GroupedCounts& grouped, const std::vector<Index>& genes, bool damped)
      : roots_(std::ssize(genes)), means_(Eigen::VectorXf::Zero(std::ssize(genes))) {
    std::vector<Index> places(spots.num_columns, -1);
    for (Index j = 0; j < std::ssize(genes); ++j) places[genes[j]] = j;
    std::vector<Real> weights(spots.num_columns, 1);
    if (damped) {
      std::vector<double> totals(spots.num_columns);
      for (Index i = 0; i < spots.rows(); ++i) {
        for (Index e = spots.offsets[i]; const Real count : grouped(i)) totals[spots.columns[e++]] += count;
      }
      std::ranges::transform(totals, weights.begin(), [&](double total) {
        return static_cast<Real>(1 / (1 + total / static_cast<double>(spots.rows()) / half_damped_counts));
      });
    }
    roots_.reserve(std::ssize(spots.values));
    for (Index i = 0; i < spots.rows(); ++i) {
      Real total = 1e-9F;
      const std::span<const Real> counts = grouped(i);
      for (Index e = spots.offsets[i]; e < spots.offsets[i + 1]; ++e) {
        if (places[spots.columns[e]] < 0) continue;
        roots_.add(places[spots.columns[e]], counts[e - spots.offsets[i]] * weights[spots.columns[e]]);
        total += roots_.values.back();
      }
      roots_.end_row();
      for (Index e = roots_.offsets[i]; e < roots_.offsets[i + 1]; ++e)
        means_(roots_.columns[e]) += roots_.values[e] = std::sqrt(roots_.values[e] / total);
    }
    means_ /= static_cast<Real>(spots.rows());
  }

  [[nodiscard]] Index genes() const { return means_.size(); }

  [[nodiscard]] Directions times(const Directions& by_gene) const {
    Directions by_spot = (-means_.transpose() * by_gene).replicate(roots_.rows(), 1);
    for (Index i = 0; i < roots_.rows(); ++i) {
      Eigen::Matrix<Real, 1, components> sum = by_spot.row(i);
      for (Index e = roots_.offsets[i]; e < roots_.offsets[i + 1]; ++e)
        sum += roots_.values[e] * by_gene.row(roots_.columns[e]);
      by_spot.row(i) = sum;
    }
    return by_spot;
  }

  [[nodiscard]] Directions transposed_times(const Directions& by_spot) const {
    Directions by_gene = -means_ * by_spot.colwise().sum();
    for (Index i = 0; i < roots_.rows(); ++i) {
      const Eigen::Matrix<Real, 1, components> row = by_spot.row(i);
      for (Index e = roots_.offsets[i]; e < roots_.offsets[i + 1]; ++e)
        by_gene.row(roots_.columns[e]) += roots_.values[e] * row;
    }
    return by_gene;
  }

 private:
  SparseRows roots_;  ///< Its columns need not ascend.
  Eigen::VectorXf means_;
};

/// The spots' places in about the span of their first principal components, by subspace iteration.
Table project(const CentredRoots& roots) {
  constexpr int iterations = 3;
  const Index width = std::min<Index>(components, roots.genes());
  Directions directions = Directions::Zero(roots.genes(), components);
  Random random(0, Purpose::expression_clusters);
  for (Index j = 0; j < width; ++j) {
    for (Real& value : directions.col(j)) value = random.bell();
  }
  for (int n = 0; n < iterations; ++n) {
    const Eigen::MatrixXf next = roots.transposed_times(roots.times(directions)).leftCols(width);
    directions.leftCols(width) = next.householderQr().householderQ() * Eigen::MatrixXf::Identity(roots.genes(), width);
  }
  const Directions places = roots.times(directions);
  Table points(places.rows(), width);
  as_matrix(points) = places.leftCols(width);
  return points;
}

}  // namespace

std::vector<Index> commonest_genes(const SparseRows& spots, Index count) {
  const std::vector<double> totals = column_totals(spots);
  std::vector<Index> genes = highest_first(totals, count);
  std::erase_if(genes, [&](Index g) { return totals[g] == 0; });
  return genes;
}

ExpressionClusters cluster_by_expression(const SparseRows& spots, const std::vector<Index>& genes,
                                         const ClusterOptions& options) {
  GroupedCounts grouped(spots, options.split_depth);
  const Table points = project(CentredRoots(spots, grouped, genes, options.damped));
  const Index count = std::clamp(spots.rows() / spots_per_cluster, fewest_clusters, options.most_clusters);
  const Table centres = find_centres(points, count, Random(0, Purpose::expression_clusters, 1 + options.attempt));
  ExpressionClusters clusters{{}, DoubleTable(centres.rows, spots.num_columns)};
  for (Index i = 0; i < spots.rows(); ++i) {
    const SmallIndex cluster = clusters.of_spot.emplace_back(nearest_centre(centres, points.row(i)));
    for (Index e = spots.offsets[i]; const Real part : grouped(i)) {
      clusters.sums(cluster, spots.columns[e]) += grouped.is_split(i) ? spots.values[e] - part : part;
      ++e;
    }
  }
  return clusters;
}

}  // namespace spotwise

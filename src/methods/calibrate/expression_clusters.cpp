#include "methods/calibrate/expression_clusters.hpp"

#include <Eigen/Core>
#include <Eigen/QR>

#include <algorithm>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/kept_entries.hpp"
#include "methods/stats/k_means.hpp"

namespace spotwise {
namespace {

/// A small sample gets a cluster for every so many spots, down to `fewest_clusters`.
constexpr Index spots_per_cluster = 6;
constexpr Index fewest_clusters = 3;
constexpr double half_damped_counts = 3;

constexpr Index task_spots = 256;

constexpr int components = 12;
using Directions = Eigen::Matrix<Real, Eigen::Dynamic, components, Eigen::RowMajor>;

/// The counts by which the spots are grouped: of a shallow one a random half, which is the same each time.
class GroupedCounts {
 public:
  GroupedCounts(const SparseRows& spots, Real least_depth)
      : spots_(spots), depths_(row_totals(spots)), least_depth_(least_depth) {}

  [[nodiscard]] bool is_split(Index spot) const { return depths_[spot] < least_depth_; }

  /// For each of the spot's entries. They may lie in `half`.
  std::span<const Real> operator()(Index spot, std::vector<Real>& half) const {
    const auto all = std::span(spots_.values).subspan(spots_.offsets[spot], spots_.entries(spot).size());
    if (!is_split(spot)) return all;
    half.assign(all.begin(), all.end());
    Random random(0, Purpose::thinned_cells, spot);
    for (Real& kept : half) {
      for (Real left = kept; left > 0; left -= 1)
        kept = std::max<Real>(0, kept - (random.uniform() < 0.5F ? std::min<Real>(left, 1) : 0));
    }
    return half;
  }

  /// Of the listed genes, numbered as they are listed.
  [[nodiscard]] SparseRows of_genes(const std::vector<Index>& genes) const {
    std::vector<SmallIndex> places(spots_.num_columns, -1);
    for (SmallIndex j = 0; j < std::ssize(genes); ++j) places[genes[j]] = j;
    SparseRows some = renumber_columns(spots_, places, std::ssize(genes));
    run_host_tasks({0, some.rows()}, task_spots, [&](Range rows) {
      std::vector<Real> half;
      for (Index i = rows.begin; i < rows.end; ++i) {
        if (!is_split(i)) continue;
        for (Index e = spots_.offsets[i], kept = some.offsets[i]; const Real count : (*this)(i, half)) {
          if (places[spots_.columns[e++]] >= 0) some.values[kept++] = count;
        }
      }
    });
    return some;
  }

 private:
  const SparseRows& spots_;
  std::vector<Real> depths_;
  Real least_depth_;
};

/// The roots of the spots' shares of some genes, less each gene's mean. The two are kept apart, so that zeros cost
/// nothing.
class CentredRoots {
 public:
  CentredRoots(SparseRows counts, bool damped) : roots_(std::move(counts)) {
    const auto spots = static_cast<double>(roots_.rows());
    Eigen::ArrayXf weights = Eigen::ArrayXf::Ones(roots_.num_columns);
    if (damped) weights = (1 / (1 + as_array(column_totals(roots_)) / spots / half_damped_counts)).cast<Real>();
    run_host_tasks({0, roots_.rows()}, task_spots, [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        const std::span values = std::span(roots_.values).subspan(roots_.offsets[i], roots_.entries(i).size());
        for (Index e = roots_.offsets[i]; Real & value : values) value *= weights(roots_.columns[e++]);
        const auto per_count = static_cast<Real>(1 / (sum_entries(values) + 1e-9));
        for (Real& value : values) value = std::sqrt(value * per_count);
      }
    });
    means_ = (as_array(column_totals(roots_)) / spots).cast<Real>();
  }

  [[nodiscard]] Index genes() const { return means_.size(); }

  [[nodiscard]] Directions times(const Directions& by_gene) const {
    const Place centre = means_.transpose() * by_gene;
    Directions by_spot(roots_.rows(), components);
    run_host_tasks({0, roots_.rows()}, task_spots, [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) by_spot.row(i) = row_times(i, by_gene) - centre;
    });
    return by_spot;
  }

  /// Its transpose times the above, in one pass.
  [[nodiscard]] Directions gram_times(const Directions& by_gene) const {
    constexpr Index parts = 8;
    const Place centre = means_.transpose() * by_gene;
    std::vector<Directions> sums(parts);
    run_host_tasks(parts, [&](Index part) {
      Directions& sum = sums[part] = Directions::Zero(genes(), components);
      Place total = Place::Zero();
      for (const Index i : indices_of(even_part(roots_.rows(), parts, part))) {
        const Place place = row_times(i, by_gene) - centre;
        total += place;
        const SmallIndex* columns = roots_.columns.data();
        const Real* values = roots_.values.data();
        const Range entries = roots_.entries(i);
        Real* rows = sum.data();
        for (Index e = entries.begin; e < entries.end; ++e)
          Eigen::Map<Place>(rows + Index{columns[e]} * components) += values[e] * place;
      }
      sum -= means_ * total;
    });
    for (Index part = 1; part < parts; ++part) sums[0] += sums[part];
    return sums[0];
  }

 private:
  using Place = Eigen::Matrix<Real, 1, components>;

  [[nodiscard]] Place row_times(Index i, const Directions& by_gene) const {
    Place sum = Place::Zero();
    for (Index e = roots_.offsets[i]; e < roots_.offsets[i + 1]; ++e)
      sum += roots_.values[e] * by_gene.row(roots_.columns[e]);
    return sum;
  }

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
    const Eigen::MatrixXf next = roots.gram_times(directions).leftCols(width);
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
  const GroupedCounts grouped(spots, options.split_depth);
  const Table points = project(CentredRoots(grouped.of_genes(genes), options.damped));
  const Index count = std::clamp(spots.rows() / spots_per_cluster, fewest_clusters, options.most_clusters);
  const Table centres = find_centres(points, count, Random(0, Purpose::expression_clusters, 1 + options.attempt));
  ExpressionClusters clusters{nearest_centres(centres, points), DoubleTable(centres.rows, spots.num_columns)};
  run_host_tasks(centres.rows, [&](Index cluster) {
    double* sums = &clusters.sums(cluster, 0);
    std::vector<Real> half;
    for (Index i = 0; i < spots.rows(); ++i) {
      if (clusters.of_spot[i] != cluster) continue;
      const bool is_split = grouped.is_split(i);
      for (Index e = spots.offsets[i]; const Real part : grouped(i, half)) {
        sums[spots.columns[e]] += is_split ? spots.values[e] - part : part;
        ++e;
      }
    }
  });
  return clusters;
}

}  // namespace spotwise

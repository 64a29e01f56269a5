#include "methods/stats/k_means.hpp"

#include <algorithm>
#include <cmath>

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/linalg/eigen_products.hpp"

namespace spotwise {
namespace {

constexpr int lloyd_steps = 10;

Real squared_distance(std::span<const Real> a, std::span<const Real> b) {
  return (as_array(a) - as_array(b)).square().sum();
}

}  // namespace

SmallIndex nearest_centre(const Table& centres, std::span<const Real> point) {
  std::pair<Real, SmallIndex> best{HUGE_VALF, 0};
  for (SmallIndex c = 0; c < centres.rows; ++c) best = std::min(best, {squared_distance(centres.row(c), point), c});
  return best.second;
}

std::vector<SmallIndex> nearest_centres(const Table& centres, const Table& points) {
  constexpr Index task_points = 512;
  std::vector<SmallIndex> nearest(points.rows);
  if (centres.rows == 0) return nearest;
  // Taken from the first centre, the squares stay small wherever the points lie.
  const Eigen::VectorXf origin = as_array(centres.row(0));
  const Eigen::MatrixXf directions = to_matrix(centres).cast<Real>().rowwise() - origin.transpose();
  const Eigen::VectorXf half_squares = directions.rowwise().squaredNorm() / 2;
  const Eigen::Map<const Eigen::MatrixXf> all(points.values.data(), points.columns, points.rows);
  run_host_tasks({0, points.rows}, task_points, [&](Range rows) {
    const Eigen::MatrixXf offsets = all.middleCols(rows.begin, rows.size()).colwise() - origin;
    const Eigen::MatrixXf closeness = product(directions, offsets).colwise() - half_squares;
    for (Index i = 0; i < rows.size(); ++i) {
      const auto column = closeness.col(i);
      nearest[rows.begin + i] =
          static_cast<SmallIndex>(std::max_element(column.begin(), column.end()) - column.begin());
    }
  });
  return nearest;
}

Table find_centres(const Table& points, Index count, Random random) {
  Table centres(0, points.columns);
  std::vector<Real> nearest_squares(points.rows, 2);  // no two compositions lie further apart, nor their roots
  while (centres.rows < count && std::ranges::any_of(nearest_squares, [](Real square) { return square > 0; })) {
    const auto chosen = points.row(random.weighted(nearest_squares.data(), points.rows));
    centres.values.insert(centres.values.end(), chosen.begin(), chosen.end());
    ++centres.rows;
    for (Index i = 0; i < points.rows; ++i)
      nearest_squares[i] = std::min(nearest_squares[i], squared_distance(points.row(i), chosen));
  }
  for (int step = 0; step < lloyd_steps; ++step) {
    Table sums(centres.rows, centres.columns);
    std::vector<Real> members(centres.rows);
    const std::vector<SmallIndex> nearest = nearest_centres(centres, points);
    for (Index i = 0; i < points.rows; ++i) {
      const SmallIndex c = nearest[i];
      members[c] += 1;
      for (Index k = 0; k < points.columns; ++k) sums(c, k) += points(i, k);
    }
    for (Index c = 0; c < centres.rows; ++c) {
      for (Index k = 0; members[c] > 0 && k < centres.columns; ++k) centres(c, k) = sums(c, k) / members[c];
    }
  }
  return centres;
}

}  // namespace spotwise

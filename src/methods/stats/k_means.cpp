#include "methods/stats/k_means.hpp"

#include <algorithm>
#include <cmath>

namespace spotwise {
namespace {

constexpr int lloyd_steps = 10;

Real squared_distance(std::span<const Real> a, std::span<const Real> b) {
  Real sum = 0;
  for (std::size_t k = 0; k < a.size(); ++k) sum += (a[k] - b[k]) * (a[k] - b[k]);
  return sum;
}

}  // namespace

SmallIndex nearest_centre(const Table& centres, std::span<const Real> point) {
  std::pair<Real, SmallIndex> best{HUGE_VALF, 0};
  for (SmallIndex c = 0; c < centres.rows; ++c) best = std::min(best, {squared_distance(centres.row(c), point), c});
  return best.second;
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
    for (Index i = 0; i < points.rows; ++i) {
      const SmallIndex c = nearest_centre(centres, points.row(i));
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

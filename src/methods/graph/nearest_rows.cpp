#include "methods/graph/nearest_rows.hpp"

#include <algorithm>

#include "base/host_tasks.hpp"
#include "base/linalg/gemm.hpp"
#include "base/parallel/layout.hpp"

namespace spotwise {

NearestRows find_nearest_rows(const Table& points, Index k) {
  k = std::clamp<Index>(points.rows - 1, 0, k);
  const Matrix rows = to_device("spotwise::graph::points", points);
  const Matrix products = allocate_matrix("spotwise::graph::products", points.rows, points.rows);
  multiply_by_transpose(rows, rows, products, default_block_rows);
  const Table dots = to_host(products);
  std::vector<Real> norms(points.rows);
  for (Index i = 0; i < points.rows; ++i) norms[i] = dots(i, i);

  NearestRows nearest{{points.rows, k}, {points.rows, k}};
  run_host_tasks({0, points.rows}, 64, [&](Range part) {
    std::vector<std::pair<Real, SmallIndex>> others(points.rows);
    for (Index i = part.begin; i < part.end; ++i) {
      for (SmallIndex j = 0; j < points.rows; ++j)
        others[j] = {j == i ? HUGE_VALF : norms[i] + norms[j] - 2 * dots(i, j), j};
      std::partial_sort(others.begin(), others.begin() + k, others.end());
      for (Index n = 0; n < k; ++n) {
        nearest.distances(i, n) = std::sqrt(std::max(others[n].first, 0.F));
        nearest.rows(i, n) = others[n].second;
      }
    }
  });
  return nearest;
}

}  // namespace spotwise

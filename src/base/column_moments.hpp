#pragma once
#include <algorithm>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// The first two moments of each column, zeros included, and how often it is not zero.
struct ColumnMoments {
  double rows = 0;
  std::vector<double> mean;
  std::vector<double> mean_square;
  std::vector<double> detected;  ///< A share of the rows.

  [[nodiscard]] double variance(Index column) const {
    return std::max(0.0, mean_square[column] - mean[column] * mean[column]);
  }
};

/// The moments of several groups of rows taken together, each counting for its `rows`.
[[nodiscard]] ColumnMoments pool_moments(const std::vector<ColumnMoments>& groups);

}  // namespace spotwise

#include "base/column_moments.hpp"

namespace spotwise {

ColumnMoments pool_moments(const std::vector<ColumnMoments>& groups) {
  ColumnMoments pooled;
  for (const ColumnMoments& group : groups) pooled.rows += group.rows;
  for (const auto member : {&ColumnMoments::mean, &ColumnMoments::mean_square, &ColumnMoments::detected}) {
    for (std::size_t j = 0; j < groups[0].mean.size(); ++j) {
      double sum = 0;
      for (const ColumnMoments& group : groups) sum += group.rows * (group.*member)[j];
      (pooled.*member).push_back(sum / pooled.rows);
    }
  }
  return pooled;
}

}  // namespace spotwise

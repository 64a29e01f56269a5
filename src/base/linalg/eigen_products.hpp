#pragma once
#include <Eigen/Core>

#include "base/linalg/host_products.hpp"

namespace spotwise {

/// a · b, by multiply_on_host(). `a` is copied unless its columns lie whole in memory, and `b` must be a matrix, or a
/// block or transpose of one.
template <class Left, class Right>
[[nodiscard]] auto product(const Eigen::DenseBase<Left>& a, const Eigen::DenseBase<Right>& b) {
  using T = Left::Scalar;
  const Eigen::Ref<const Eigen::MatrixX<T>> left = a.derived().matrix();
  const Right& right = b.derived();
  Eigen::MatrixX<T> result(left.rows(), right.cols());
  multiply_on_host<T>({result.cols(), result.rows(), left.cols(), right.data(), right.colStride(), right.rowStride(),
                       left.data(), left.outerStride(), result.data(), result.rows()});
  return result;
}

}  // namespace spotwise

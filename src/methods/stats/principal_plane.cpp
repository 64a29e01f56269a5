#include "methods/stats/principal_plane.hpp"

#include "base/eigen_views.hpp"

namespace spotwise {

Table principal_plane(const Table& points) {
  constexpr int power_steps = 50;
  Eigen::MatrixXd left = to_matrix(points);
  left.rowwise() -= left.colwise().mean();
  Table plane(points.rows, 2);
  for (Index axis = 0; axis < plane.columns; ++axis) {
    Index farthest = 0;
    left.rowwise().squaredNorm().maxCoeff(&farthest);
    Eigen::VectorXd direction = left.row(farthest);
    for (int step = 0; step < power_steps; ++step) direction = (left.transpose() * (left * direction)).normalized();
    const Eigen::VectorXd scores = left * direction;
    as_matrix(plane).col(axis) = scores.cast<Real>();
    left -= scores * direction.transpose();
  }
  return plane;
}

}  // namespace spotwise

#include "methods/details/softmax_regression.hpp"

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/linalg/eigen_products.hpp"
#include "methods/climber.hpp"

namespace spotwise {

Affine fit_softmax_regression(const LabelledPoints& examples) {
  constexpr Index steps = 80;
  constexpr double first_rate = 0.6;
  constexpr double prior_slope = 6;
  constexpr double ridge = 0.3;  // in points
  constexpr Index task_points = 240;

  const Index count = examples.points.rows;
  const Index classes = examples.points.columns;
  Eigen::MatrixXf points(count, classes + 1);
  points << to_matrix(examples.points).cast<Real>(), Eigen::VectorXf::Ones(count);
  Eigen::ArrayXXf truth = Eigen::ArrayXXf::Zero(count, classes);
  for (Index i = 0; i < count; ++i) truth(i, examples.classes[i]) = 1;
  Eigen::ArrayXf weights =
      truth.matrix() * (as_array(examples.class_weights) / truth.colwise().sum().transpose().max(1)).matrix();
  weights /= weights.sum();

  const Eigen::MatrixXd prior = prior_slope * Eigen::MatrixXd::Identity(classes + 1, classes);
  Climber map(prior);
  const Eigen::MatrixXf by_point = points.transpose();
  std::vector<Eigen::MatrixXf> gradients(divide_up(count, task_points));
  for (Index step = 0; step < steps; ++step) {
    const Eigen::MatrixXf values = map.values().cast<Real>();
    run_host_tasks({0, count}, task_points, [&](Range some) {
      const auto rows = Eigen::seqN(some.begin, some.size());
      Eigen::ArrayXXf odds = product(points.middleRows(some.begin, some.size()), values).array().min(60).exp();
      const Eigen::ArrayXf scales = odds.rowwise().sum().inverse();
      odds = (truth(rows, Eigen::indexing::all) - odds.colwise() * scales).colwise() * weights(rows);
      gradients[some.begin / task_points] = product(by_point.middleCols(some.begin, some.size()), odds);
    });
    Eigen::MatrixXd gradient = -ridge / static_cast<double>(count) * (map.values() - prior);
    for (const Eigen::MatrixXf& part : gradients) gradient += part.cast<double>();
    map.climb(gradient, first_rate * (1 - static_cast<double>(step) / steps), step + 1);
  }
  Affine found{Table(classes, classes), {}};
  as_matrix(found.weights) = map.values().topRows(classes).cast<Real>();
  for (const double bias : map.values().row(classes)) found.bias.push_back(static_cast<Real>(bias));
  return found;
}

}  // namespace spotwise

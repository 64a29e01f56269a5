#pragma once
#include "methods/nn/parameters.hpp"
#include "support.hpp"

namespace spotwise::test {

/// A matrix in double, as finite differences need.
using Precise = std::vector<std::vector<double>>;

inline Precise precise(const Table& table) {
  Precise rows(table.rows);
  for (Index i = 0; i < table.rows; ++i) rows[i].assign(table.row(i).begin(), table.row(i).end());
  return rows;
}

inline Table rounded(const Precise& rows) {
  return tabulate(std::ssize(rows), std::ssize(rows[0]), [&](Index i, Index j) { return rows[i][j]; });
}

inline Precise times(const Precise& a, const Precise& b) {
  Precise c(a.size(), std::vector<double>(b[0].size()));
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t k = 0; k < b.size(); ++k) {
      for (std::size_t j = 0; a[i][k] != 0 && j < b[0].size(); ++j) c[i][j] += a[i][k] * b[k][j];
    }
  }
  return c;
}

inline Precise activate(Precise rows, const std::vector<Real>& bias, bool rectify) {
  for (std::vector<double>& row : rows) {
    for (std::size_t j = 0; j < row.size(); ++j) row[j] = std::max(row[j] + bias[j], rectify ? 0 : -HUGE_VAL);
  }
  return rows;
}

/// Checks the gradient of every weight and bias against central differences of a serial `loss`.
inline void expect_gradient(const Vector& gradient, std::vector<Affine> layers,
                            const std::function<double(const std::vector<Affine>&)>& loss) {
  const Parameters shaped(layers, 0);
  Kokkos::deep_copy(shaped.values(), gradient);
  const std::vector<Affine> by_layer = shaped.to_layers();
  double steepest = 0;
  const auto check = [&](std::vector<Real>& values, const std::vector<Real>& found) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Real centre = values[i];
      const Real above = values[i] = centre + 1e-6F;
      const double high = loss(layers);
      const Real below = values[i] = centre - 1e-6F;
      const double derivative = (high - loss(layers)) / (above - below);
      values[i] = centre;
      EXPECT_NEAR(found[i], derivative, 1e-6 + 1e-4 * std::abs(derivative));
      steepest = std::max(steepest, std::abs(derivative));
    }
  };
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    steepest = 0;
    check(layers[layer].weights.values, by_layer[layer].weights.values);
    check(layers[layer].bias, by_layer[layer].bias);
    EXPECT_GT(steepest, 1e-4) << "layer " << layer << " is dead, and tests nothing";
  }
}

inline void no_progress(Index /*done*/, Index /*total*/) {}

}  // namespace spotwise::test

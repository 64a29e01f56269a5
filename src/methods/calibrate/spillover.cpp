#include "methods/calibrate/spillover.hpp"

#include <cmath>

#include "base/linalg/gemm.hpp"
#include "base/math.hpp"
#include "base/parallel/block_sums.hpp"
#include "base/parallel/for_each.hpp"
#include "base/repeated_step.hpp"
#include "methods/calibrate/profiles.hpp"

namespace spotwise {
namespace {

/// With this many spots beyond the first, the estimate counts half.
constexpr int half_weight_spots = 5;

// Adam's constants. Each running mean keeps `decay` of itself and takes `gain` of the new value.
constexpr double first_rate = 0.04;
constexpr double mean_decay = 0.8;
constexpr Real mean_gain = 0.2F;
constexpr double square_decay = 0.95;
constexpr Real square_gain = 0.05F;
constexpr Real adam_epsilon = 0.01F;

/// Shrinks the estimate from a small sample, as a handful of spots shows no floor.
Real sample_size_weight(const Layout& spots) {
  const auto others = static_cast<Real>(spots.total_rows() - 1);
  return others / (others + half_weight_spots);
}

std::vector<Real> column_means(const Layout& spots, const Matrix& rows) {
  std::vector<Real> means = sum_columns(spots, rows);
  for (Real& value : means) value /= static_cast<Real>(spots.total_rows());
  return means;
}

/// Replaces each prediction by the derivative of its pinball loss.
void pinball_derivatives(const Matrix& fractions, const Vector& quantiles, const Matrix& predictions) {
  for_each(
      "spotwise::calibrate::pinball_derivatives", num_rows(fractions), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < num_columns(fractions); ++k)
          predictions(i, k) = (predictions(i, k) > fractions(i, k) ? 1 : 0) - quantiles(k);
      });
}

/// One step of Adam, with short memories and a falling rate, as the loss is piecewise linear.
struct DescendSpillover {
  Vector type_totals;
  Matrix spillover;
  Vector mean;
  Vector mean_square;
  Array<Index> step;

  void operator()(const Vector& gradient, Index steps) const {
    const DescendSpillover state = *this;
    for_each(
        "spotwise::calibrate::count_step", 1, KOKKOS_LAMBDA(Index) { ++state.step(0); });
    for_each(
        "spotwise::calibrate::descend_spillover", std::ssize(mean), KOKKOS_LAMBDA(Index e) {
          const auto number = static_cast<double>(state.step(0));
          const auto rate = static_cast<Real>(first_rate * (1 - number / static_cast<double>(steps + 1)) /
                                              (1 - pow(mean_decay, number)));
          const auto spread_scale = static_cast<Real>(1 / (1 - pow(square_decay, number)));
          const Index j = e / num_rows(state.spillover);
          const Index k = e % num_rows(state.spillover);
          const Real derivative = gradient(e) / state.type_totals(j);
          state.mean(e) = static_cast<Real>(mean_decay) * state.mean(e) + mean_gain * derivative;
          state.mean_square(e) =
              static_cast<Real>(square_decay) * state.mean_square(e) + square_gain * derivative * derivative;
          const Real move = rate * state.mean(e) / (sqrtf(state.mean_square(e) * spread_scale) + adam_epsilon);
          state.spillover(j, k) = j == k ? 0 : larger(Real{0}, state.spillover(j, k) - move);
        });
  }
};

}  // namespace

Table estimate_spillover(const Layout& spots, const Matrix& fractions) {
  constexpr Index steps = 60;
  constexpr Real cells = 8;
  const Index types = num_columns(fractions);
  // The median of the spots that would lack the type, were their cells drawn at random.
  std::vector<Real> levels = column_means(spots, fractions);
  for (Real& value : levels) value = std::pow(std::max(Real{0}, 1 - value), cells) / 2;
  const Vector quantiles = to_device("spotwise::calibrate::quantiles", levels);

  const DescendSpillover descend{to_device("spotwise::calibrate::type_totals", sum_columns(spots, fractions)),
                                 zero_matrix("spotwise::calibrate::spillover", types, types),
                                 zero_array<Real>("spotwise::calibrate::spillover_mean", types * types),
                                 zero_array<Real>("spotwise::calibrate::spillover_mean_square", types * types),
                                 zero_array<Index>("spotwise::calibrate::spillover_step", 1)};
  const Matrix derivatives = allocate_matrix("spotwise::calibrate::spillover_derivatives", num_rows(fractions), types);
  BlockSums gradient(spots.own_blocks(), types * types);
  RepeatedStep step(
      [&] {
        multiply(fractions, descend.spillover, derivatives, spots.block_rows());
        pinball_derivatives(fractions, quantiles, derivatives);
        multiply_blocks_transposed(fractions, derivatives, gradient.partials(), spots.block_rows());
        descend(gradient.total(spots), steps);
      },
      spots.comm().size() == 1);
  for (Index n = 0; n < steps; ++n) step();
  Table spillover = to_host(descend.spillover);
  for (Real& value : spillover.values) value *= sample_size_weight(spots);
  return spillover;
}

void absorb_spillover(const Table& spillover, Calibration& calibration) {
  const Table own = calibration.profiles;
  for (Index j = 0; j < own.rows; ++j) {
    std::vector<Real> weights(own.rows);
    std::ranges::transform(spillover.row(j), calibration.size, weights.begin(), std::multiplies());
    const std::vector<double> spilled = mix_profiles(weights, own);
    for (Index g = 0; g < own.columns; ++g)
      calibration.profiles(j, g) += static_cast<Real>(spilled[g] / calibration.size[j]);
  }
}

}  // namespace spotwise

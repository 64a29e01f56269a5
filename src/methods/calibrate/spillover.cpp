#include "methods/calibrate/spillover.hpp"

#include <cmath>

#include "base/host_tasks.hpp"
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

/// Two draws of n cells from one composition differ by 2 (1 - Σ p²) / n, in summed squares.
double cells_per_spot(const Table& fractions) {
  double variety = 0;
  double squares = 1e-9;
  for (Index i = 1; i < fractions.rows; ++i) {
    variety += 1;
    for (Index k = 0; k < fractions.columns; ++k) {
      variety -= fractions(i, k) * fractions(i - 1, k);
      squares += std::pow(fractions(i, k) - fractions(i - 1, k), 2);
    }
  }
  return 2 * std::max(0.0, variety) / squares;
}

/// How much of each type's markers could be false counts, which an instrument gives all genes alike.
std::vector<double> background_shares(const Calibration& calibration, std::span<const double> gene_totals) {
  constexpr double most_over_faint = 2;
  std::vector<double> sorted(gene_totals.begin(), gene_totals.end());
  std::ranges::sort(sorted);
  const double faint = sorted[sorted.size() / 20];
  const Table& prior = calibration.prior;
  const std::vector<double> sums = mix_profiles(std::vector<Real>(prior.rows, 1), prior);
  std::vector<double> shares;
  for (Index k = 0; k < prior.rows; ++k) {
    double explained = 0;
    double all = 1e-30;
    for (Index g = 0; g < prior.columns; ++g) {
      const double fold = prior(k, g) * static_cast<double>(prior.rows - 1) / std::max(sums[g] - prior(k, g), 1e-30);
      const double weight = prior(k, g) * calibration.platform[g] * std::pow(std::log(std::max(fold, 1.0)), 2);
      explained += weight * std::min(1.0, (faint + 1e-9) / (gene_totals[g] + 1e-9));
      all += weight;
    }
    shares.push_back(most_over_faint * explained / all);
  }
  return shares;
}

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

std::vector<Real> room_for_spillover(const Calibration& calibration, const Table& fractions,
                                     std::span<const double> gene_totals) {
  const double cells = cells_per_spot(fractions);
  const std::vector<double> background = background_shares(calibration, gene_totals);
  const std::vector<double> means = mean_profile(fractions);
  std::vector<Real> room(means.size());
  std::ranges::transform(means, background, room.begin(), [&](double mean, double of_background) {
    return static_cast<Real>(mean * std::min(1.0, std::pow(std::max(0.0, 1 - mean), cells) + of_background));
  });
  return room;
}

void fit_into_room(const std::vector<Real>& mean_fractions, Table& spillover, std::vector<Real>& room) {
  const std::vector<double> floors = mix_profiles(mean_fractions, spillover);
  for (Index k = 0; k < spillover.columns; ++k) {
    const auto kept = static_cast<Real>(std::min(1.0, room[k] / (floors[k] + 1e-9)));
    for (Index j = 0; j < spillover.rows; ++j) spillover(j, k) *= kept;
    room[k] = std::max<Real>(0, room[k] - kept * static_cast<Real>(floors[k]));
  }
}

void absorb_spillover(const Table& spillover, Calibration& calibration) {
  const Table own = calibration.profiles;
  run_host_tasks(own.rows, [&](Index j) {
    std::vector<Real> weights(own.rows);
    std::ranges::transform(spillover.row(j), calibration.size, weights.begin(), std::multiplies());
    const std::vector<double> spilled = mix_profiles(weights, own);
    for (Index g = 0; g < own.columns; ++g)
      calibration.profiles(j, g) += static_cast<Real>(spilled[g] / calibration.size[j]);
  });
}

}  // namespace spotwise

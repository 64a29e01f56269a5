#include "methods/nn/first_guess.hpp"

#include "base/math.hpp"
#include "base/parallel/for_each.hpp"

namespace spotwise {

void describe_guess(const SparseMatrix& counts, const Matrix& guess, Real usual_depth, const Matrix& features) {
  constexpr Real spread = 2;
  const Index types = num_columns(guess);
  const Real centre = 1 / std::sqrt(static_cast<Real>(types));
  for_each_row(
      "spotwise::nn::describe_guess", counts.rows(), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Real* values = counts.values.data() + counts.offsets(i);
        const Real depth = lanes.sum(counts.offsets(i + 1) - counts.offsets(i), [&](Index e) { return values[e]; });
        lanes.each(types, [&](Index k) { features(i, k) = spread * (sqrtf(guess(i, k)) - centre); });
        lanes.once([&] { features(i, types) = simd_log(larger(depth, Real{1}) / usual_depth); });
      });
}

void correct_guess(const Matrix& guess, const Matrix& fractions) {
  constexpr Real floor = 0.01F;  // lets the GCN bring back a type that the guess lacks
  for_each(
      "spotwise::nn::correct_guess", num_rows(fractions), KOKKOS_LAMBDA(Index i) {
        Real total = 0;
        for (Index k = 0; k < num_columns(fractions); ++k) total += fractions(i, k) *= guess(i, k) + floor;
        for (Index k = 0; k < num_columns(fractions); ++k) fractions(i, k) /= total;
      });
}

}  // namespace spotwise

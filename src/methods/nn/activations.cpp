#include "methods/nn/activations.hpp"

#include "base/math.hpp"
#include "base/parallel/for_each.hpp"

namespace spotwise {

void add_bias(const Matrix& rows, const Vector& bias, bool rectify) {
  const Real lowest = rectify ? 0 : -HUGE_VALF;
  const Real* biases = bias.data();
  for_each_row(
      "spotwise::nn::add_bias", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* row = row_of(rows, i);
        lanes.each(num_columns(rows), [=](Index j) { row[j] = larger(lowest, row[j] + biases[j]); });
      });
}

void mask_rectified(const Matrix& outputs, const Matrix& gradients) {
  for_each_row(
      "spotwise::nn::mask_rectified", num_rows(outputs), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Real* output = row_of(outputs, i);
        Real* gradient = row_of(gradients, i);
        lanes.each(num_columns(outputs), [&](Index j) { gradient[j] *= output[j] > 0 ? 1.F : 0.F; });
      });
}

void softmax_rows(const Matrix& logits) {
  for_each(
      "spotwise::nn::softmax", num_rows(logits), KOKKOS_LAMBDA(Index i) {
        Real* row = row_of(logits, i);
        const Index width = num_columns(logits);
        Real highest = row[0];
        for (Index j = 1; j < width; ++j) highest = larger(highest, row[j]);
        for (Index j = 0; j < width; ++j) row[j] = simd_exp(row[j] - highest);
        Real total = 0;
        for (Index j = 0; j < width; ++j) total += row[j];
        const Real inverse = 1 / total;
        for (Index j = 0; j < width; ++j) row[j] *= inverse;
      });
}

}  // namespace spotwise

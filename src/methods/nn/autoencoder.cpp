#include "methods/nn/autoencoder.hpp"

#include "base/linalg/gemm.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/nn/activations.hpp"

namespace spotwise {
namespace {

/// Replaces `output`, which lacks its bias so far, by the loss's gradient.
void squared_error_gradient(const Matrix& output, const Vector& bias, const Matrix& target, Real factor) {
  const Real* biases = bias.data();
  for_each_row(
      "spotwise::nn::squared_error_gradient", num_rows(target), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* row = row_of(output, i);
        const Real* wanted = row_of(target, i);
        lanes.each(num_columns(target), [=](Index g) { row[g] = factor * (row[g] + biases[g] - wanted[g]); });
      });
}

}  // namespace

Autoencoder::Autoencoder(Index genes, Index width, Index own_blocks, Index block_rows, std::uint64_t seed)
    : parameters_({random_layer(genes, width, width, genes, Random(seed, Purpose::autoencoder_weights, 0)),
                   random_layer(width, genes, genes, width, Random(seed, Purpose::autoencoder_weights, 1))},
                  own_blocks),
      hidden_(allocate_matrix("spotwise::nn::hidden", own_blocks * block_rows, width)),
      hidden_gradient_(allocate_matrix("spotwise::nn::hidden_gradient", own_blocks * block_rows, width)),
      output_(allocate_matrix("spotwise::nn::output", own_blocks * block_rows, genes)) {}

const Vector& Autoencoder::gradient(const Layout& batch, const Matrix& x) {
  const Index block = batch.block_rows();
  const Matrix hidden = slice_rows(hidden_, {0, num_rows(x)});
  const Matrix hidden_gradient = slice_rows(hidden_gradient_, {0, num_rows(x)});
  const Matrix output = slice_rows(output_, {0, num_rows(x)});

  multiply(x, parameters_.weights(0), hidden, block);
  add_bias(hidden, parameters_.bias(0), true);
  multiply(hidden, parameters_.weights(1), output, block);
  squared_error_gradient(output, parameters_.bias(1), x, 2 / static_cast<Real>(batch.total_rows() * num_columns(x)));

  parameters_.record_gradient(1, hidden, output, output, block);
  multiply_by_transpose(output, parameters_.weights(1), hidden_gradient, block);
  mask_rectified(hidden, hidden_gradient);
  parameters_.record_gradient(0, x, hidden_gradient, hidden_gradient, block);
  return parameters_.gradient(batch);
}

}  // namespace spotwise

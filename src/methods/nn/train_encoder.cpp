#include "methods/nn/train_encoder.hpp"

#include <cmath>
#include <numeric>

#include "base/linalg/gemm.hpp"
#include "methods/nn/autoencoder.hpp"

namespace spotwise {
namespace {

/// A row that keeps less of its squared length than this lies within the span of the rows before it.
constexpr double least_remainder = 1e-11;

/// Calls `visit` on every batch of every epoch, and `end_epoch` after each epoch.
void run_epochs(const Features& features, const EmbeddingOptions& options, std::uint64_t seed, const Progress& progress,
                const Features::BatchVisitor& visit, const std::function<void()>& end_epoch) {
  Index seen = 0;
  for (Index epoch = 0; epoch < options.epochs; ++epoch) {
    features.for_each_batch(options.batch_size, Random(seed, Purpose::batches, epoch),
                            [&](const Layout& batch, const Matrix& rows) {
                              visit(batch, rows);
                              progress(seen += batch.total_rows(), options.epochs * features.layout().total_rows());
                            });
    end_epoch();
  }
}

/// Gram-Schmidt on the rows, transposed. A row that lies within the span of those before it becomes zero.
Table orthonormal_columns(std::vector<double> rows, Index count, Index length) {
  Table columns(length, count);
  for (Index i = 0; i < count; ++i) {
    double* row = &rows[i * length];
    const auto dot = [&](const double* other) { return std::transform_reduce(row, row + length, other, 0.0); };
    const double before = dot(row);
    for (Index earlier = 0; earlier < i; ++earlier) {
      const double* other = &rows[earlier * length];
      const double overlap = dot(other);
      for (Index g = 0; g < length; ++g) row[g] -= overlap * other[g];
    }
    const double after = dot(row);
    const double factor = after > least_remainder * before ? 1 / std::sqrt(after) : 0;
    for (Index g = 0; g < length; ++g) columns(g, i) = static_cast<Real>(row[g] *= factor);
  }
  return columns;
}

Encoder truncated_svd(const Features& features, const EmbeddingOptions& options, std::uint64_t seed,
                      const Progress& progress) {
  const Index genes = features.genes();
  const Index width = std::min(options.width, genes);
  const Layout full = features.batch_layout(options.batch_size);
  const Matrix projected =
      allocate_matrix("spotwise::nn::projected", (full.own_blocks() + 1) * full.block_rows(), width);
  BlockSums sums(full.own_blocks() + 1, width * genes);
  Matrix directions = to_device("spotwise::nn::directions",
                                random_layer(genes, width, 0, genes, Random(seed, Purpose::svd_start)).weights);
  std::vector<double> next(width * genes);  // (X V)ᵀ X
  const auto add_batch = [&](const Layout& batch, const Matrix& rows) {
    const Matrix own = slice_rows(projected, {0, num_rows(rows)});
    multiply(rows, directions, own, batch.block_rows());
    multiply_blocks_transposed(own, rows, sums.partials(), batch.block_rows());
    const std::vector<Real> sum = to_host(sums.total(batch));
    std::transform(next.begin(), next.end(), sum.begin(), next.begin(), std::plus());
  };
  run_epochs(features, options, seed, progress, add_batch, [&] {
    directions = to_device("spotwise::nn::directions", orthonormal_columns(next, width, genes));
    std::fill(next.begin(), next.end(), 0);
  });
  return {{to_host(directions), std::vector<Real>(width)}, false};
}

}  // namespace

Encoder train_encoder(const Features& features, const EmbeddingOptions& options, std::uint64_t seed,
                      const Progress& progress) {
  if (options.method == Embedding::svd) return truncated_svd(features, options, seed, progress);
  const Layout full = features.batch_layout(options.batch_size);
  Autoencoder network(features.genes(), options.width, full.own_blocks() + 1, full.block_rows(), seed);
  Adam adam(network.parameters().values(), options.learning_rate, 0);
  const auto learn = [&](const Layout& batch, const Matrix& rows) { adam.step(network.gradient(batch, rows)); };
  run_epochs(features, options, seed, progress, learn, [] {});
  return {network.parameters().to_layers()[0], true};
}

}  // namespace spotwise

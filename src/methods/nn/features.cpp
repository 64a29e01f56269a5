#include "methods/nn/features.hpp"

#include <cmath>

#include "base/linalg/gemm.hpp"
#include "base/linalg/sparse_ops.hpp"
#include "base/parallel/fetch_rows.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/nn/activations.hpp"

namespace spotwise {
namespace {

/// Rows of a batch that one rank works on as a unit. Fewer would spread a batch over more ranks, but each block costs
/// a whole gradient's worth of memory traffic.
constexpr Index batch_block_rows = 75;
constexpr Index panel_blocks = 16;            ///< The blocks of rows that embed() makes dense at a time.
constexpr double pooled_spread_offset = 0.1;  ///< So that rare genes are not blown up.
constexpr int most_standard_score = 10;       ///< Under separate scaling.

void standardise(const SparseMatrix& logs, const Index* spots, Index num_pseudo, const Matrix& centre,
                 const Matrix& scale, Real limit, const Matrix& dense) {
  for_each_row(
      "spotwise::nn::standardise", logs.rows(), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Index kind = spots[i] < num_pseudo ? 0 : 1;
        const Real* centres = row_of(centre, kind);
        const Real* scales = row_of(scale, kind);
        Real* row = row_of(dense, i);
        expand_row(lanes, logs, i, logs.num_columns, row);
        lanes.each(logs.num_columns,
                   [=](Index g) { row[g] = smaller(limit, larger(-limit, (row[g] - centres[g]) * scales[g])); });
      });
}

}  // namespace

Features::Features(const Layout& pseudo, const SparseRows& own_pseudo, const Layout& real, const SparseRows& own_real,
                   Real depth, Scaling scaling)
    : layout_(pseudo.comm(), pseudo.total_rows() + real.total_rows()),
      num_pseudo_(pseudo.total_rows()),
      depth_(depth),
      limit_(scaling == Scaling::separate ? most_standard_score : HUGE_VALF) {
  const Range own = layout_.own();
  counts_ =
      fetch_rows(pseudo, own_pseudo, indices_of({std::min(own.begin, num_pseudo_), std::min(own.end, num_pseudo_)}));
  const Range wanted_real{std::max<Index>(own.begin - num_pseudo_, 0), std::max<Index>(own.end - num_pseudo_, 0)};
  counts_.append(fetch_rows(real, own_real, indices_of(wanted_real)));

  const std::vector kinds{column_moments(pseudo, normalise_rows(borrow(own_pseudo), depth, RowScale::logarithmic)),
                          column_moments(real, normalise_rows(borrow(own_real), depth, RowScale::logarithmic))};
  const ColumnMoments both = pool_moments(kinds);
  Table centre(2, genes());
  Table scale(2, genes());
  for (const Index kind : {0, 1}) {
    for (Index g = 0; g < genes(); ++g) {
      const double spread = scaling == Scaling::pooled ? std::sqrt(both.variance(g)) + pooled_spread_offset
                                                       : std::sqrt(kinds[kind].variance(g)) + 1e-6;
      centre(kind, g) = static_cast<Real>(kinds[kind].mean[g]);
      scale(kind, g) = static_cast<Real>(1 / spread);
    }
  }
  centre_ = to_device("spotwise::nn::centre", centre);
  scale_ = to_device("spotwise::nn::scale", scale);
}

void Features::fill(const SparseMatrix& logs, const Array<Index>& spots, Range rows, const Matrix& dense) const {
  standardise(slice_rows(logs, rows), spots.data() + rows.begin, num_pseudo_, centre_, scale_, limit_, dense);
}

Layout Features::batch_layout(Index batch_size) const {
  return {layout_.comm(), std::min(batch_size, layout_.total_rows()), batch_block_rows};
}

void Features::for_each_batch(Index batch_size, Random order, const BatchVisitor& visit) const {
  const Shuffle shuffle(layout_.total_rows(), order);
  const Index most_rows = (batch_layout(batch_size).own_blocks() + 1) * batch_block_rows;
  const Matrix dense = allocate_matrix("spotwise::nn::batch", most_rows, genes());
  constexpr Index batches_per_fetch = 32;
  for_each_piece({0, layout_.total_rows()}, batches_per_fetch * batch_size, [&](Range fetched) {
    std::vector<Index> wanted;
    for_each_piece(fetched, batch_size, [&](Range batch) {
      const Range own = batch_layout(batch.size()).own();
      for (Index i = own.begin; i < own.end; ++i) wanted.push_back(shuffle(batch.begin + i));
    });
    const SparseRows counts = fetch_rows(layout_, counts_, wanted);
    const SparseMatrix logs = normalise_rows(borrow(counts), depth_, RowScale::logarithmic);
    const auto spots = to_device("spotwise::nn::batch_spots", wanted);
    Range rows;
    for_each_piece(fetched, batch_size, [&](Range batch) {
      const Layout layout = batch_layout(batch.size());
      rows = {rows.end, rows.end + layout.own_rows()};
      fill(logs, spots, rows, dense);
      visit(layout, slice_rows(dense, {0, rows.size()}));
    });
  });
}

Matrix Features::embed(const Encoder& encoder) const {
  const Matrix weights = to_device("spotwise::nn::encoder_weights", encoder.map.weights);
  const SparseMatrix logs = normalise_rows(borrow(counts_), depth_, RowScale::logarithmic);
  const auto spots = to_device("spotwise::nn::own_spots", indices_of(layout_.own()));
  const Index panel_rows = panel_blocks * layout_.block_rows();
  const Matrix panel = allocate_matrix("spotwise::nn::panel", panel_rows, genes());
  Matrix embedding = allocate_matrix("spotwise::nn::embedding", layout_.own_rows(), num_columns(weights));
  for_each_piece({0, layout_.own_rows()}, panel_rows, [&](Range rows) {
    fill(logs, spots, rows, panel);
    multiply(slice_rows(panel, {0, rows.size()}), weights, slice_rows(embedding, rows), layout_.block_rows());
  });
  add_bias(embedding, to_device("spotwise::nn::encoder_bias", encoder.map.bias), encoder.rectified);
  return embedding;
}

Encoder Features::fold_into(Encoder encoder) const {
  const Table centre = to_host(centre_);
  const Table scale = to_host(scale_);
  auto& [weights, bias] = encoder.map;
  for (Index g = 0; g < weights.rows; ++g) {
    for (Index j = 0; j < weights.columns; ++j) {
      weights(g, j) *= scale(1, g);
      bias[j] -= centre(1, g) * weights(g, j);
    }
  }
  return encoder;
}

}  // namespace spotwise

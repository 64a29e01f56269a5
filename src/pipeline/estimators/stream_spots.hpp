#pragma once
#include "base/parallel/row_shuffle.hpp"
#include "methods/graph/graph_operator.hpp"
#include "pipeline/estimators/estimator.hpp"

namespace spotwise {

/// What is left of the spots once their counts are dropped, in input order.
struct Streamed {
  RowStore likelihood;
  SpotFits fits;
};

/// A trained GCN, in the two halves that lie on either side of the spots' journey to the curve.
class GraphNetwork {
 public:
  /// Fills rows of `messages`, which start as zeros, from a round's counts and their likelihood fit.
  using Maker = std::function<void(const SparseMatrix& counts, const Matrix& guess, const Matrix& messages)>;

  virtual ~GraphNetwork() = default;

  [[nodiscard]] virtual Index message_width() const = 0;
  /// The columns that run() needs in the messages' rows.
  [[nodiscard]] virtual Index widest() const { return message_width(); }
  /// How far, in pitches, a spot's fractions can depend on other spots.
  [[nodiscard]] virtual double reach() const = 0;
  /// For at most so many `rows` at a time.
  [[nodiscard]] virtual Maker maker(Index rows) const = 0;
  /// Takes what it needs from a tile's spots. Collective.
  virtual void place(const Shared<Spot>& /*spots*/, const SliceFrames& /*frames*/) {}
  /// Gives this rank's part of that tile's spots × types, and uses up the messages. Collective.
  [[nodiscard]] virtual Matrix run(Matrix messages, GraphOperator& graph) = 0;
  /// Sees those in input order, beside the likelihood's.
  virtual void finish(const Matrix& /*likelihood*/, const Matrix& /*fractions*/) const {}
};

/// The network of a stored model before format 4, which must outlive it.
[[nodiscard]] std::unique_ptr<GraphNetwork> stored_gcn(const Model& model);

/// Where a network's messages go: row i's to node nodes[i] of the curve. They travel as bfloat16, two to a number.
struct Addresses {
  const GraphNetwork& network;
  const std::vector<SmallIndex>& nodes;
  RowShuffle& to_curve;
};

/// Takes this rank's input rows a round at a time: reads and solves them, and saves them to the checkpoint. With
/// `addresses`, it also encodes them and sends their messages. Rounds that the checkpoint has are loaded instead.
/// Collective.
[[nodiscard]] Streamed stream_spots(const Application& job, const Addresses* addresses, const Progress& progress);

/// This rank's messages of a tile, as single precision in rows that are `widest` long. Collective.
[[nodiscard]] Matrix load_messages(const Tiling& tiles, const Tile& tile, RowStore& on_curve, Index widest);

/// What a round of that holds, if a spot's messages take so many bytes.
[[nodiscard]] inline double round_bytes(const JobSize& size, double messages) {
  const double counts = entry_bytes * size.spot_entries * std::sqrt(size.genes / size.shared_genes);
  return std::min(size.own_spots, 8192.0) * (4 * counts + 3 * messages);
}

}  // namespace spotwise

#pragma once
#include "methods/graph/graph_operator.hpp"
#include "pipeline/estimators/estimator.hpp"

namespace spotwise {

/// What the GCN is told of each spot, in curve order. They arrive as bfloat16, and take half their room until they are
/// used.
class Messages {
 public:
  /// `widest` is the most columns that the GCN needs in them.
  Messages(Index rows, Index width, Index widest);

  /// Two values to each of its numbers.
  [[nodiscard]] Matrix packed() const { return Matrix(room_.data(), num_rows(room_) - 1, width_ / 2); }
  /// Gives them up, as single precision in rows of the widest length.
  [[nodiscard]] Matrix widen();

 private:
  Matrix room_;
  Index width_;
};

/// What is left of the spots once their counts are dropped.
struct Streamed {
  Matrix likelihood;  ///< In input order, like the next two.
  Vector divergences;
  std::vector<Real> totals;
  std::optional<Messages> messages{};
  Index resumed_spots = 0;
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
  /// For at most so many `rows` at a time.
  [[nodiscard]] virtual Maker maker(Index rows) const = 0;
  /// Takes what it needs from the spots that are in the graph. Collective.
  virtual void place(const Shared<Spot>& /*curve*/, const SliceFrames& /*frames*/) {}
  /// Gives this rank's nodes × types, and uses up the messages. Collective.
  [[nodiscard]] virtual Matrix run(Matrix messages, GraphOperator& graph) = 0;
  /// Sees those in input order, beside the likelihood's.
  virtual void finish(const Matrix& /*likelihood*/, const Matrix& /*fractions*/) const {}
};

/// The network of a stored model before format 4, which must outlive it.
[[nodiscard]] std::unique_ptr<GraphNetwork> stored_gcn(const Model& model);

/// Where a network's messages go: row i's to node nodes[i] of `curve`.
struct Addresses {
  const GraphNetwork& network;
  const Layout& curve;
  const std::vector<Index>& nodes;
};

/// Takes this rank's input rows a round at a time: reads and solves them, and saves them to the checkpoint. With
/// `addresses`, it also encodes them and sends their messages. Rounds that the checkpoint has are loaded instead.
/// Collective.
[[nodiscard]] Streamed stream_spots(const Application& job, const Addresses* addresses, const Progress& progress);

/// What a round of that holds, if a spot's messages take so many bytes.
[[nodiscard]] inline double round_bytes(const JobSize& size, double messages) {
  const double counts = entry_bytes * size.spot_entries * std::sqrt(size.genes / size.shared_genes);
  return std::min(size.own_spots, 8192.0) * (4 * counts + 3 * messages);
}

}  // namespace spotwise

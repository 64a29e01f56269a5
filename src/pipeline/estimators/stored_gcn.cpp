#include "base/linalg/gemm.hpp"
#include "methods/nn/count_encoder.hpp"
#include "methods/nn/first_guess.hpp"
#include "methods/nn/gcn.hpp"
#include "pipeline/estimators/stream_spots.hpp"

namespace spotwise {
namespace {

/// Its messages are its first layer's.
class StoredGcn final : public GraphNetwork {
 public:
  explicit StoredGcn(const Model& model) : model_(model), gcn_(model.gcn) {}

  [[nodiscard]] Index message_width() const override { return gcn_.layers[0].weights.columns; }
  [[nodiscard]] Index widest() const override { return std::max(message_width(), gcn_.layers.back().weights.columns); }
  [[nodiscard]] double reach() const override { return graph_reach(model_.settings.spatial, std::ssize(gcn_.layers)); }

  [[nodiscard]] Maker maker(Index rows) const override {
    const Matrix first_layer = to_device("spotwise::pipeline::first_layer", gcn_.layers[0].weights);
    const Matrix features = zero_matrix("spotwise::pipeline::features", rows, num_rows(first_layer));
    const Index all = num_columns(features);
    const Index embedded = all - (gcn_.corrects_guess ? gcn_.types + 1 : 0);
    std::optional<SpotEncoder> encoder;
    if (model_.settings.embedding.weight > 0) encoder.emplace(model_.encoder);
    return [=, depth = model_.encoder.depth](const SparseMatrix& counts, const Matrix& guess, const Matrix& messages) {
      if (encoder) encoder->encode(counts, slice_columns(features, {0, embedded}));
      if (embedded < all) describe_guess(counts, guess, depth, slice_columns(features, {embedded, all}));
      multiply(slice_rows(features, {0, counts.rows()}), first_layer, messages, default_block_rows);
    };
  }

  [[nodiscard]] Matrix run(Matrix messages, GraphOperator& graph) override {
    return propagate(gcn_, graph, messages, default_block_rows);
  }

  void finish(const Matrix& likelihood, const Matrix& fractions) const override {
    if (gcn_.corrects_guess) correct_guess(likelihood, fractions);
  }

 private:
  const Model& model_;
  const GcnWeights& gcn_;
};

}  // namespace

std::unique_ptr<GraphNetwork> stored_gcn(const Model& model) { return std::make_unique<StoredGcn>(model); }

}  // namespace spotwise

#include <cmath>

#include "base/changed_table.hpp"
#include "base/freed_memory.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/graph/tile_rows.hpp"
#include "methods/nn/corrector.hpp"
#include "methods/nn/type_network.hpp"
#include "methods/settings_at_scale.hpp"
#include "pipeline/estimators/learning.hpp"
#include "pipeline/estimators/stream_spots.hpp"

namespace spotwise {
namespace {

void blend(const Matrix& gcn, const Matrix& likelihood, Real gcn_weight, const Matrix& blended) {
  for_each_row(
      "spotwise::pipeline::blend", num_rows(gcn), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Real* of_gcn = row_of(gcn, i);
        const Real* fitted = row_of(likelihood, i);
        Real* row = row_of(blended, i);
        lanes.each(num_columns(gcn), [=](Index k) { row[k] = gcn_weight * of_gcn[k] + (1 - gcn_weight) * fitted[k]; });
      });
}

/// Its messages are the spots' evidence.
class PoolingNetwork final : public GraphNetwork {
 public:
  explicit PoolingNetwork(const Model& model) : model_(model) {}

  [[nodiscard]] Index message_width() const override { return evidence_width(std::ssize(model_.types)); }
  [[nodiscard]] double reach() const override { return pooling_reach(model_); }
  [[nodiscard]] Maker maker(Index rows) const override {
    return std::bind_front(&EvidenceMaker::make, EvidenceMaker(model_, rows));
  }
  void place(const Shared<Spot>& curve, const SliceFrames& frames) override {
    pyramid_.emplace(curve.layout.comm(), plan_pooling(model_, curve, frames));
  }
  [[nodiscard]] Matrix run(Matrix messages, GraphOperator& graph) override {
    const PooledEvidence evidence(model_, std::move(messages), graph, pyramid_.value());
    pyramid_.reset();
    return run_type_network(model_, evidence, graph);
  }

 private:
  const Model& model_;
  std::optional<Pyramid> pyramid_;
};

std::unique_ptr<GraphNetwork> network_of(const Model& model) {
  if (model.perceptron.rows > 0) return std::make_unique<PoolingNetwork>(model);
  if (model.gcn.layers.empty()) throw InputError(model.source + " was learned with --gcn-weight 0, so it has no GCN");
  return stored_gcn(model);
}

/// Runs the network on one tile after another, and sends its fractions to their input rows. Collective.
RowShuffle propagate(const Application& job, GraphNetwork& network, PlacedCurve& curve, RowStore messages,
                     RunLog& log) {
  const Settings& settings = job.model.settings;
  const Index types = std::ssize(job.model.types);
  const Tiling tiles(curve.spots(), curve.frames(), job.space.tile_rows(types), network.reach());
  RowShuffle to_input(job.tissue.layout(), types, piece_rows(types), job.space);
  const Progress progress = log.progress();
  for (Index number = 0; number < tiles.size(); ++number) {
    progress(number, tiles.size());
    const Tile tile = tiles.cut(number);
    if (!tile.is_whole) log.begin("propagate");
    network.place(tile.spots, curve.frames());
    if (tile.is_whole) log.begin("link");
    GraphOperator graph(tile.spots.layout, curve.link(tile, settings.spatial), settings.graph_operator);
    if (tile.is_whole) log.begin("propagate");
    send_core(tile, network.run(load_messages(tiles, tile, messages, network.widest()), graph), to_input);
  }
  return to_input;
}

class StandardEstimator final : public Estimator {
 public:
  [[nodiscard]] Traits traits() const override { return {.layers = {"gcn", "likelihood"}}; }

  [[nodiscard]] Memory memory(const JobSize& size, const Settings& settings) const override {
    const double sample = std::min(size.spots, static_cast<double>(settings.sample_spots));
    // Whether the spots are bins is not known yet, so shallow ones are taken for such.
    const bool fine = size.spot_entries < 100;
    const auto twin = static_cast<double>(count_twin_spots(settings, static_cast<Index>(sample), fine));
    // These are of one spot.
    const double fractions = real_bytes * size.types;
    const double messages = real_bytes * static_cast<double>(evidence_width(static_cast<Index>(size.types)));
    const double pyramid = 20 + (fine ? 0.25 : 0.65) * real_bytes * 16 * std::ceil((size.types + 1) / 16);
    const auto edges = static_cast<double>(settings.spatial.neighbours);
    const double propagating = messages + fractions + pyramid + 12 + 9 * edges;
    const double graph = 60 + 9 * edges;  // on the host
    return {material_bytes(size, sample, twin_bytes(size, settings, sample, twin)),
            round_bytes(size, messages) + size.tile_spots * (propagating + graph) + size.stored_bytes(2.1) +
                (spot_bytes + 12) * size.own_spots,
            size.tile_spots * propagating / 0.9};  // a round takes a tenth
  }

  [[nodiscard]] Learned learn(Material material, TissueReader& tissue, const Curve& curve, RunLog& log) const override {
    std::optional<TissueLinks> links;
    const SpatialEdgeOptions edges = material.model.settings.spatial;
    const bool one_tile = tissue.layout().most_rows() <= Workspace().tile_rows(std::ssize(material.model.types));
    if (!tissue.layout().owners().contains(tissue.layout().comm().rank())) links = TissueLinks{edges, {}, {}};
    Learned learned = learn_likelihood(
        material, tissue, log, [&] { learn_networks(material.cells, material.unpooled(), material.model, log); },
        [&] {
          if (one_tile) links = link_ahead(material.learners, tissue, material.genes, curve, edges, log);
        });
    learned.ahead.links = std::move(links);
    return learned;
  }

  [[nodiscard]] RawEstimate apply(const Application& job, Curve curve, WorkAhead ahead, RunLog& log) const override;
};

RawEstimate StandardEstimator::apply(const Application& job, Curve curve, WorkAhead ahead, RunLog& log) const {
  const Model& model = job.model;
  const std::shared_ptr<GraphNetwork> network = network_of(model);
  log.begin("stream");
  std::vector<SmallIndex> nodes = find_nodes(curve, job.tissue.layout());
  RowShuffle to_curve(curve.layout, network->message_width() / 2, piece_rows(network->message_width() / 2), job.space);
  const Addresses addresses{*network, nodes, to_curve};
  Streamed streamed = stream_spots(job, &addresses, log.progress());
  RowStore messages = std::move(to_curve).take_all();

  log.begin("pyramid");
  if (curve.layout.own_rows() > job.space.tile_rows(std::ssize(model.types))) release_freed_memory();
  auto placed = std::make_shared<PlacedCurve>(std::move(curve), std::move(nodes), std::ssize(job.tissue.slices()),
                                              streamed.fits.totals, std::move(ahead.links));
  auto of_gcn = std::make_shared<RowShuffle>(propagate(job, *network, *placed, std::move(messages), log));
  auto fitted = std::make_shared<RowStore>(std::move(streamed.likelihood));
  const auto gcn_weight = static_cast<Real>(settings_at_scale(model).gcn_weight);
  const auto read = [=](Range rows, std::span<Table> tables) {
    const ChangedTable gcn(of_gcn->take(rows, tables[1]));
    const Matrix likelihood = borrow(fitted->read(rows, tables[2]));
    fitted->release_before(rows.end);
    network->finish(likelihood, gcn.matrix());
    const ChangedTable blended(reshape(tables[0], rows.size(), fitted->columns()));
    blend(gcn.matrix(), likelihood, gcn_weight, blended.matrix());
  };
  return {std::move(streamed.fits), read, std::move(placed)};
}

}  // namespace

const Estimator& standard_estimator() {
  static const StandardEstimator estimator;
  return estimator;
}

}  // namespace spotwise

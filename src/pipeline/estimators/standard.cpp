#include <cmath>

#include "base/freed_memory.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/nn/corrector.hpp"
#include "methods/nn/type_network.hpp"
#include "methods/settings_at_scale.hpp"
#include "pipeline/estimators/learning.hpp"
#include "pipeline/estimators/stream_spots.hpp"
#include "pipeline/tissue_graph.hpp"

namespace spotwise {
namespace {

/// Blanks the rows of empty spots in both estimates, and sets their weighted mean.
void blend(const Matrix& gcn, const Matrix& likelihood, const Vector& totals, Real gcn_weight, const Matrix& blended) {
  for_each(
      "spotwise::pipeline::blend", num_rows(gcn), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < num_columns(gcn); ++k) {
          if (totals(i) == 0) gcn(i, k) = likelihood(i, k) = NAN;
          blended(i, k) = gcn_weight * gcn(i, k) + (1 - gcn_weight) * likelihood(i, k);
        }
      });
}

/// Its messages are the spots' evidence.
class PoolingNetwork final : public GraphNetwork {
 public:
  explicit PoolingNetwork(const Model& model) : model_(model) {}

  [[nodiscard]] Index message_width() const override { return evidence_width(std::ssize(model_.types)); }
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
    const double linking = messages / 2 + 60 + 17 * edges;
    const double propagating = messages + fractions + pyramid + 12 + 9 * edges;
    const double blending = 4 * fractions + 70;
    return {material_bytes(size, sample, twin_bytes(size, settings, sample, twin)),
            round_bytes(size, messages) +
                size.own_spots * std::max(blending, fractions + 12 + std::max(linking, propagating)),
            size.own_spots * (propagating + fractions) / 0.9};  // a round takes a tenth
  }

  [[nodiscard]] Learned learn(Material material, TissueReader& tissue, const Shared<Spot>& curve,
                              RunLog& log) const override {
    std::optional<TissueLinks> links;
    const SpatialEdgeOptions edges = material.model.settings.spatial;
    if (!tissue.layout().owners().contains(tissue.layout().comm().rank())) links = TissueLinks{edges, {}, {}};
    Learned learned = learn_likelihood(
        material, tissue, log, [&] { learn_networks(material.cells, material.unpooled(), material.model, log); },
        [&] { links = link_ahead(material.learners, tissue, material.genes, curve, edges, log); });
    learned.ahead.links = std::move(links);
    return learned;
  }

  [[nodiscard]] Estimate apply(const Application& job, Shared<Spot> curve, WorkAhead ahead, RunLog& log) const override;
};

Estimate StandardEstimator::apply(const Application& job, Shared<Spot> curve, WorkAhead ahead, RunLog& log) const {
  const Model& model = job.model;
  const Settings& settings = model.settings;
  std::optional<TissueLinks>& links = ahead.links;
  const Layout& input = job.tissue.layout();
  const Layout layout = curve.layout;
  const std::unique_ptr<GraphNetwork> network = network_of(model);
  log.begin("stream");
  std::vector<Index> nodes = find_nodes(layout, input_rows_of(curve), input);
  const Addresses addresses{*network, layout, nodes};
  Streamed streamed = stream_spots(job, &addresses, log.progress());

  // The messages are most of an atlas's memory, so nothing outlives its use while they are held.
  log.begin("pyramid");
  std::vector<Index> empty = find_empty_nodes(std::exchange(nodes, {}), streamed.totals);
  std::vector<SmallIndex> input_rows = input_rows_of(curve);
  unplace_nodes(curve, empty);
  const SliceFrames frames = slice_frames(curve, std::ssize(job.tissue.slices()));
  network->place(curve, frames);
  log.begin("link");
  if (layout.comm().sum(links && links->serve(settings.spatial, empty) ? 0 : 1) > 0)
    links = TissueLinks{settings.spatial, std::move(empty), link_spots(curve, frames, settings.spatial)};
  curve.own = std::vector<Spot>();
  auto graph = std::make_shared<TissueGraph>(layout, std::move(input_rows), *links, settings.graph_operator);
  links.reset();

  log.begin("propagate");
  release_freed_memory();
  Matrix on_curve = network->run(streamed.messages.value().widen(), graph->mean);
  Fractions estimates{model.types,           {}, {}, std::move(streamed.totals), to_host(streamed.divergences), {},
                      streamed.resumed_spots};
  const Index types = std::ssize(model.types);
  Table of_gcn = filled_table(input.own_rows(), types, [&](const Matrix& gcn) {
    push_all_rows(layout, std::exchange(on_curve, {}), graph->input_rows, input, gcn);
    release_freed_memory();
    network->finish(streamed.likelihood, gcn);
    const Vector totals = to_device("spotwise::pipeline::totals", estimates.total_counts);
    estimates.values = filled_table(input.own_rows(), types, [&](const Matrix& blended) {
      blend(gcn, streamed.likelihood, totals, static_cast<Real>(settings_at_scale(model).gcn_weight), blended);
    });
  });
  estimates.layers.push_back({"gcn", std::move(of_gcn)});
  estimates.layers.push_back({"likelihood", to_host(streamed.likelihood)});
  if (settings.graph_operator == OperatorKind::petsc) graph.reset();  // its matrix must not outlive the call
  return {std::move(estimates), graph};
}

}  // namespace

const Estimator& standard_estimator() {
  static const StandardEstimator estimator;
  return estimator;
}

}  // namespace spotwise

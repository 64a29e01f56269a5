#include "base/parallel/fetch_rows.hpp"
#include "base/parallel/push_rows.hpp"
#include "methods/calibrate/calibrate.hpp"
#include "methods/calibrate/spot_solver.hpp"
#include "methods/graph/mutual_edges.hpp"
#include "methods/graph/spatial_edges.hpp"
#include "methods/nn/gcn.hpp"
#include "methods/nn/train_encoder.hpp"
#include "methods/nn/train_gcn.hpp"
#include "methods/pseudo/pseudo_spots.hpp"
#include "pipeline/estimators/learning.hpp"

namespace spotwise {
namespace {

/// The paper's method has no likelihood, so its misfit is that of the default's, fitted to evenly spaced spots.
Table measure_divergences(const Cells& cells, const LearningSample& sample, Model& model, RunLog& log) {
  const Layout& all = sample.spots.layout;
  const Layout some(all.comm(), std::min<Index>(all.total_rows(), 2000));
  std::vector<Index> wanted = indices_of(some.own());
  for (Index& row : wanted) row = even_part(all.total_rows(), some.total_rows(), row).begin;
  model.calibration = calibrate(cells, some, fetch_rows(all, sample.counts, wanted), model.settings.calibration,
                                model.settings.solve_steps, log.progress());
  Table divergences(sample.counts.rows(), 1);
  divergences.values =
      to_host(SpotSolver(model.calibration, model.settings.solve_steps).solve(borrow(sample.counts)).divergences);
  return divergences;
}

/// Moves a row for each spot of a sample to the rank and place of its input row. Other spots get NaN.
Table to_input_order(const Table& rows, const Shared<Spot>& spots, const Layout& input) {
  const Matrix placed = to_device("spotwise::pipeline::in_input_order", Table(input.own_rows(), rows.columns, NAN));
  push_all_rows(spots.layout, to_device("spotwise::pipeline::rows", rows), transformed(spots.own, &Spot::input_row),
                input, placed);
  return to_host(placed);
}

/// The fractions, embedding and divergences of this rank's spots of the sample.
std::array<Table, 3> run_paper(const Cells& cells, const LearningSample& sample, Model& model, RunLog& log) {
  const Settings& settings = model.settings;
  constexpr Real size_factor = 1e4;
  const Layout& spots = sample.spots.layout;

  log.begin("pseudo-spots");
  const PseudoSpots pseudo = random_mixtures(spots.comm(), cells, settings.pseudo, settings.seed);
  const Index num_pseudo = pseudo.layout.total_rows();

  log.begin("embed");
  const Features features(pseudo.layout, pseudo.counts, spots, borrow(sample.counts), size_factor, Scaling::separate);
  const Layout& nodes = features.layout();
  const Matrix embedding = features.embed(train_encoder(features, settings.embedding, settings.seed, log.progress()));

  log.begin("link");
  std::vector<Edge> edges = mutual_edges(nodes, embedding, num_pseudo, settings.mutual_neighbours);
  for (const auto& [from, to] :
       spatial_edges(sample.spots, slice_frames(sample.spots, sample.num_slices), settings.spatial)) {
    edges.emplace_back(num_pseudo + from, num_pseudo + to);
  }
  Gcn gcn(random_gcn(num_columns(embedding), settings.gcn.hidden_width, cells.num_types(), settings.seed), nodes,
          embedding, assemble_graph(nodes, std::move(edges), Normalisation::symmetric_with_loops),
          settings.graph_operator);

  log.begin("train");
  model.training.report = train_gcn(gcn, {nodes, deal_rows(pseudo.layout, pseudo.truth, 0, nodes), num_pseudo},
                                    settings.gcn, settings.graph_operator, settings.seed, log.progress());
  const Table fractions = to_host(deal_rows(nodes, gcn.forward(), num_pseudo, spots));

  log.begin("misfit");
  return {fractions, to_host(deal_rows(nodes, embedding, num_pseudo, spots)),
          measure_divergences(cells, sample, model, log)};
}

class PaperEstimator final : public Estimator {
 public:
  [[nodiscard]] Traits traits() const override {
    return {
        .transductive = true,
        .has_intervals = false,
        .drops_state_genes = false,
        .caveat =
            "This is the paper preset, which is there to reproduce the publication. The default is far more accurate."};
  }
  [[nodiscard]] Memory memory(const JobSize& size, const Settings& settings) const override {
    const auto pseudo = static_cast<double>(settings.pseudo.spots);
    const auto width = static_cast<double>(settings.embedding.width);
    const auto hidden = static_cast<double>(settings.gcn.hidden_width);
    const double per_node =
        2 * width + 8 * hidden + 8 * std::max(16.0, size.types) + (width + hidden) * hidden / default_block_rows;
    const double training = real_bytes * per_node * (size.spots + pseudo) / size.learners;
    return {material_bytes(size, size.spots, embedding_bytes(size, settings, size.spots, pseudo, training)),
            3 * size.table_bytes() + 70 * size.own_spots};
  }
  [[nodiscard]] Learned learn(Material material, TissueReader& tissue, const Curve& /*curve*/,
                              RunLog& log) const override {
    const auto [values, embedding, divergences] = run_paper(material.cells, material.sample, material.model, log);
    const auto in_order = [&](const Table& rows) {
      return to_input_order(rows, material.sample.spots, tissue.layout());
    };
    Fractions fractions{.types = material.model.types,
                        .values = in_order(values),
                        .total_counts = in_order(material.totals).values,
                        .misfit = in_order(divergences).values,
                        .embedding = in_order(embedding)};
    for (Real& total : fractions.total_counts) total = std::isnan(total) ? 0 : total;
    return {std::move(material.model), {}, {.fractions = std::move(fractions)}};
  }
  [[nodiscard]] RawEstimate apply(const Application& /*job*/, Curve /*curve*/, WorkAhead ahead,
                                  RunLog& /*log*/) const override {
    Fractions& all = ahead.fractions;
    return {{std::move(all.total_counts), std::move(all.misfit), 0, std::move(all.embedding)},
            [values = std::move(all.values)](Range rows, std::span<Table> tables) {
              RowStore(values).read(rows, tables[0]);
            }};
  }
};

}  // namespace

const Estimator& paper_estimator() {
  static const PaperEstimator estimator;
  return estimator;
}

}  // namespace spotwise

#include "base/parallel/fetch_rows.hpp"
#include "methods/calibrate/calibrate.hpp"
#include "methods/calibrate/spot_solver.hpp"
#include "methods/graph/mutual_edges.hpp"
#include "methods/graph/spatial_edges.hpp"
#include "methods/nn/train_encoder.hpp"
#include "methods/nn/train_gcn.hpp"
#include "methods/pseudo/pseudo_spots.hpp"
#include "pipeline/stages.hpp"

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

}  // namespace

PaperResult run_paper(const Cells& cells, const LearningSample& sample, Model& model, RunLog& log) {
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
  for (const auto& [from, to] : spatial_edges(sample.spots, sample.num_slices, settings.spatial)) {
    edges.emplace_back(num_pseudo + from, num_pseudo + to);
  }
  const LabelledGraph graph{nodes, assemble_graph(nodes, std::move(edges), Normalisation::symmetric_with_loops),
                            embedding, deal_rows(pseudo.layout, pseudo.truth, 0, nodes), num_pseudo};

  log.begin("train");
  const TrainedGcn trained = train_gcn(graph, settings.gcn, settings.graph_operator, settings.seed, log.progress());
  model.training.report = trained.report;

  log.begin("misfit");
  return {to_host(deal_rows(nodes, trained.fractions, num_pseudo, spots)),
          to_host(deal_rows(nodes, embedding, num_pseudo, spots)), measure_divergences(cells, sample, model, log)};
}

}  // namespace spotwise

#include "spotwise/calibrate/calibrate.hpp"
#include "spotwise/calibrate/sparsity.hpp"
#include "spotwise/calibrate/spot_solver.hpp"
#include "spotwise/nn/count_encoder.hpp"
#include "spotwise/nn/train_encoder.hpp"
#include "spotwise/nn/train_gcn.hpp"
#include "spotwise/pseudo/pseudo_spots.hpp"
#include "stages.hpp"

namespace spotwise {
namespace {

/// The twin's graph is the sample's, once for each copy.
std::vector<Edge> repeat_edges(const std::vector<Edge>& edges, Index nodes, Index total_nodes) {
  std::vector<Edge> repeated;
  for (Index shift = 0; shift < total_nodes; shift += nodes) {
    for (const auto& [from, to] : edges) repeated.push_back({from + shift, to + shift});
  }
  return repeated;
}

CalibratedSample fit_sample(const Cells& cells, const Sample& sample, const Settings& settings, RunLog& log) {
  const Layout& spots = sample.spots.layout;
  Calibration calibration = calibrate(cells, spots, sample.counts, settings.calibration_steps, log.progress());
  const SparseMatrix counts = borrow(sample.counts);
  const Matrix fractions = allocate_matrix("spotwise::deconvolve::fractions", spots.own_rows(), cells.num_types());
  const Vector divergences = allocate_array<Real>("spotwise::deconvolve::divergences", spots.own_rows());
  // Without prior counts, which would look like a leak and hide the spread.
  SpotSolver(calibration, settings.solve_steps, 0).solve(counts, fractions, divergences);
  Table foreign = absorb_leaks(estimate_leaks(spots, fractions), calibration);
  SpotSolver(calibration, settings.solve_steps, 0).solve(counts, fractions, divergences);
  doubt_flat_types(spots, fractions, settings.pseudo.max_cells, calibration);
  SpotSolver(calibration, settings.solve_steps).solve(counts, fractions, divergences);
  return {std::move(calibration), std::move(foreign), fractions};
}

}  // namespace

void learn_model(const Cells& cells, const Sample& sample, Model& model, RunLog& log) {
  const Layout& spots = sample.spots.layout;
  const Settings& settings = model.settings;

  log.begin("calibrate");
  const CalibratedSample fit = fit_sample(cells, sample, settings, log);
  model.calibration = fit.calibration;

  log.begin("pseudo-spots");
  const std::vector<Edge> edges = spatial_edges(sample.spots, sample.num_slices, settings.spatial);
  GraphOperator neighbours(spots, assemble_graph(spots, edges, Normalisation::neighbour_mean), settings.graph_operator);
  const PseudoSpots twin = twin_tissue(cells, spots, sample.counts, fit, neighbours, settings.pseudo, settings.seed);

  log.begin("embed");
  model.encoder.depth = median_depth(spots.comm(), sample.counts);
  const Features features(twin.layout, twin.counts, spots, sample.counts, model.encoder.depth, Scaling::pooled);
  const Encoder encoder = train_encoder(features, settings.embedding, settings.seed, log.progress());
  const Matrix embedding = features.embed(encoder);
  standardise_embedding(features.layout(), embedding, model.encoder);
  model.encoder.encoder = features.fold_into(encoder);

  // No edge joins the twin to the real spots, so training can leave them out.
  log.begin("train");
  const Index nodes = twin.layout.total_rows();
  const LabelledGraph graph{
      twin.layout,
      assemble_graph(twin.layout, repeat_edges(edges, spots.total_rows(), nodes), Normalisation::neighbour_mean),
      deal_rows(features.layout(), embedding, 0, twin.layout), twin.truth, nodes};
  TrainedGcn trained = train_gcn(graph, settings.gcn, settings.graph_operator, settings.seed, log.progress());
  model.gcn = std::move(trained.weights);
  model.training.report = trained.report;
}

}  // namespace spotwise

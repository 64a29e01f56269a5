#include <cmath>

#include "base/parallel/for_each.hpp"
#include "methods/graph/spatial_edges.hpp"
#include "methods/nn/count_encoder.hpp"
#include "methods/nn/first_guess.hpp"
#include "methods/nn/gcn.hpp"
#include "pipeline/stream_spots.hpp"

namespace spotwise {
namespace {

/// The place on the curve of each of this rank's input rows.
std::vector<Index> find_nodes(const Shared<Spot>& curve, const Layout& input) {
  std::vector<RowMove> links(curve.own.size());
  const Index first_node = curve.layout.own().begin;
  for (Index i = 0; i < std::ssize(links); ++i) links[i] = {first_node + i, curve.own[i].input_row};
  std::vector<Index> nodes(input.own_rows());
  const Index first_row = input.own().begin;
  for (const RowMove& link :
       input.comm().route(std::move(links), [&](const RowMove& l) { return input.owner(l.to); })) {
    nodes[link.to - first_row] = link.from;
  }
  return nodes;
}

/// Spots without counts say nothing about their neighbours, so they are kept out of the graph.
void unplace_empty_spots(const std::vector<Real>& totals, const std::vector<Index>& nodes, Shared<Spot>& curve) {
  std::vector<Index> empty;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] == 0) empty.push_back(nodes[i]);
  }
  const Layout& layout = curve.layout;
  const Index first = layout.own().begin;
  for (const Index node : layout.comm().route(std::move(empty), [&](Index n) { return layout.owner(n); })) {
    curve.own[node - first].unplace();
  }
}

Matrix push_to_input(const Matrix& rows, const Shared<Spot>& spots, const Layout& input) {
  Matrix placed = allocate_matrix("spotwise::pipeline::in_input_order", input.own_rows(), num_columns(rows));
  Kokkos::deep_copy(placed, NAN);
  std::vector<RowMove> moves(spots.own.size());
  for (Index i = 0; i < std::ssize(moves); ++i) moves[i] = {i, spots.own[i].input_row};
  push_rows(rows, moves, input, placed);
  return placed;
}

/// Blanks the rows of empty spots in both estimates, and returns their weighted mean.
Matrix blend(const Matrix& gcn, const Matrix& likelihood, const Vector& totals, Real gcn_weight) {
  Matrix blended = allocate_matrix("spotwise::pipeline::blended", num_rows(gcn), num_columns(gcn));
  for_each(
      "spotwise::pipeline::blend", num_rows(gcn), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < num_columns(gcn); ++k) {
          if (totals(i) == 0) gcn(i, k) = likelihood(i, k) = NAN;
          blended(i, k) = gcn_weight * gcn(i, k) + (1 - gcn_weight) * likelihood(i, k);
        }
      });
  return blended;
}

}  // namespace

Table embed_spots(const CountEncoder& encoder, const SparseRows& counts) {
  const Matrix embedding = allocate_matrix("spotwise::pipeline::embedding", counts.rows(), std::ssize(encoder.centre));
  SpotEncoder(encoder).encode(borrow(counts), embedding);
  return to_host(embedding);
}

Table to_input_order(const Table& rows, const Shared<Spot>& spots, const Layout& input) {
  return to_host(push_to_input(to_device("spotwise::pipeline::rows", rows), spots, input));
}

Fractions apply_model(const Model& model, const TissueSource& source, Shared<Spot> curve, const Checkpoint* checkpoint,
                      RunLog& log) {
  const Settings& settings = model.settings;
  const TissueReader& tissue = source.tissue;
  log.begin("stream");
  const std::vector<Index> nodes = find_nodes(curve, tissue.layout());
  Streamed streamed = stream_spots(model, source, curve.layout, nodes, checkpoint, log.progress());

  log.begin("link");
  unplace_empty_spots(streamed.totals, nodes, curve);
  Matrix gcn;
  {
    GraphOperator graph(
        curve.layout,
        assemble_graph(curve.layout, spatial_edges(curve, std::ssize(tissue.slices()), settings.spatial),
                       Normalisation::neighbour_mean),
        settings.graph_operator);
    log.begin("propagate");
    gcn = push_to_input(propagate(model.gcn, graph, streamed.messages, curve.layout.block_rows()), curve,
                        tissue.layout());
    streamed.messages = {};
  }
  if (model.gcn.corrects_guess) correct_guess(streamed.likelihood, gcn);
  Fractions estimates{model.types,           {}, {}, std::move(streamed.totals), to_host(streamed.divergences), {},
                      streamed.resumed_spots};
  const Vector totals = to_device("spotwise::pipeline::totals", estimates.total_counts);
  estimates.values = to_host(blend(gcn, streamed.likelihood, totals, static_cast<Real>(settings.gcn_weight)));
  estimates.layers.push_back({"gcn", to_host(std::exchange(gcn, {}))});
  estimates.layers.push_back({"likelihood", to_host(streamed.likelihood)});
  return estimates;
}

}  // namespace spotwise

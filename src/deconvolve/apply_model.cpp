#include <cmath>

#include "spotwise/calibrate/spot_solver.hpp"
#include "spotwise/linalg/gemm.hpp"
#include "spotwise/nn/count_encoder.hpp"
#include "spotwise/nn/gcn.hpp"
#include "spotwise/parallel/for_each.hpp"
#include "stages.hpp"

namespace spotwise {
namespace {

/// A rank reads this many spots, works on them and hands them on before it reads more.
constexpr Index round_rows = 64 * default_block_rows;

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

/// What is left of the spots once their counts are dropped.
struct Streamed {
  Matrix likelihood;  ///< In input order, like the totals.
  std::vector<Real> totals;
  Matrix messages;  ///< The first GCN layer's, in curve order.
};

Streamed stream_spots(const Model& model, Tissue& tissue, std::vector<GeneMap> genes, const Layout& curve,
                      const std::vector<Index>& nodes, Index solve_steps, const Progress& progress) {
  const Layout& input = tissue.layout();
  const Communicator& comm = input.comm();
  for (GeneMap& map : genes) map = map.narrowed(model.genes);
  const SpotSolver solver(model.calibration, solve_steps);
  const SpotEncoder encoder(model.encoder);
  const Matrix first_layer = to_device("spotwise::deconvolve::first_layer", model.gcn.layers[0].weights);
  const Matrix embedding = allocate_matrix("spotwise::deconvolve::embedding", round_rows, num_rows(first_layer));
  const Matrix messages = allocate_matrix("spotwise::deconvolve::round_messages", round_rows, num_columns(first_layer));
  const Index widest = std::max(num_columns(first_layer), model.gcn.layers.back().weights.columns);
  Streamed streamed{allocate_matrix("spotwise::deconvolve::likelihood", input.own_rows(), model.gcn.types),
                    {},
                    allocate_matrix("spotwise::deconvolve::messages", curve.own_rows(), widest)};

  const Index rounds = divide_up(divide_up(input.total_blocks(), comm.size()) * input.block_rows(), round_rows);
  Counts counts;
  for (Index round = 0; round < rounds; ++round) {
    progress(round, rounds);
    const Range rows{std::min(round * round_rows, input.own_rows()),
                     std::min((round + 1) * round_rows, input.own_rows())};
    const Index first = input.own().begin;
    comm.together([&] {
      tissue.read_counts(indices_of({first + rows.begin, first + rows.end}), genes, counts);
      const SparseMatrix sparse = borrow(counts.rows);
      solver.solve(sparse, slice_rows(streamed.likelihood, rows));
      encoder.encode(sparse, embedding);
      multiply(slice_rows(embedding, {0, rows.size()}), first_layer, messages, input.block_rows());
    });
    streamed.totals.insert(streamed.totals.end(), counts.totals.begin(), counts.totals.end());
    std::vector<RowMove> moves(rows.size());
    for (Index i = 0; i < rows.size(); ++i) moves[i] = {i, nodes[rows.begin + i]};
    push_rows(messages, moves, curve, streamed.messages);
  }
  return streamed;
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
  Matrix placed = allocate_matrix("spotwise::deconvolve::in_input_order", input.own_rows(), num_columns(rows));
  Kokkos::deep_copy(placed, NAN);
  std::vector<RowMove> moves(spots.own.size());
  for (Index i = 0; i < std::ssize(moves); ++i) moves[i] = {i, spots.own[i].input_row};
  push_rows(rows, moves, input, placed);
  return placed;
}

/// Blanks the rows of empty spots in both estimates, and returns their weighted mean.
Matrix blend(const Matrix& gcn, const Matrix& likelihood, const Vector& totals, Real gcn_weight) {
  Matrix blended = allocate_matrix("spotwise::deconvolve::blended", num_rows(gcn), num_columns(gcn));
  for_each(
      "spotwise::deconvolve::blend", num_rows(gcn), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < num_columns(gcn); ++k) {
          if (totals(i) == 0) gcn(i, k) = likelihood(i, k) = NAN;
          blended(i, k) = gcn_weight * gcn(i, k) + (1 - gcn_weight) * likelihood(i, k);
        }
      });
  return blended;
}

}  // namespace

Table to_input_order(const Table& rows, const Shared<Spot>& spots, const Layout& input) {
  return to_host(push_to_input(to_device("spotwise::deconvolve::rows", rows), spots, input));
}

Estimates apply_model(const Model& model, Tissue& tissue, const std::vector<GeneMap>& shared_genes, Shared<Spot> curve,
                      const Settings& settings, RunLog& log) {
  log.begin("stream");
  const std::vector<Index> nodes = find_nodes(curve, tissue.layout());
  Streamed streamed =
      stream_spots(model, tissue, shared_genes, curve.layout, nodes, settings.solve_steps, log.progress());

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
  const Matrix blended = blend(gcn, streamed.likelihood, to_device("spotwise::deconvolve::totals", streamed.totals),
                               static_cast<Real>(settings.gcn_weight));
  Estimates estimates{model.types, to_host(blended), {}, std::move(streamed.totals)};
  estimates.layers.push_back({"gcn", to_host(gcn)});
  estimates.layers.push_back({"likelihood", to_host(streamed.likelihood)});
  return estimates;
}

}  // namespace spotwise

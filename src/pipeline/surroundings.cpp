#include "pipeline/surroundings.hpp"

#include "base/math.hpp"
#include "base/parallel/for_each.hpp"
#include "methods/graph/pyramid.hpp"
#include "pipeline/tissue_graph.hpp"

namespace spotwise {
namespace {

/// Cells lie less evenly than spots, so the GCN's edges leave them few neighbours, and these take their place.
constexpr SpatialEdgeOptions wider_edges{.neighbours = 6, .longest_pitches = 3};
constexpr Index fewest_mean_links = 5;

std::shared_ptr<TissueGraph> choose_graph(const TissueReader& tissue, std::shared_ptr<TissueGraph> graph,
                                          const Settings& settings, const std::vector<Real>& totals,
                                          EmptySpots empties) {
  const Layout& input = tissue.layout();
  const auto link = [&](const SpatialEdgeOptions& options) {
    Shared<Spot> curve = order_spots(tissue);
    const Layout layout = curve.layout;
    std::vector<SmallIndex> rows = input_rows_of(curve);
    std::vector<Index> empty;
    if (empties == EmptySpots::alone) empty = find_empty_nodes(find_nodes(layout, rows, input), totals);
    unplace_nodes(curve, empty);
    const TissueLinks links{options, std::move(empty),
                            link_spots(curve, slice_frames(curve, std::ssize(tissue.slices())), options)};
    return std::make_shared<TissueGraph>(layout, std::move(rows), links, settings.graph_operator);
  };
  const Index empty = empties == EmptySpots::alone ? std::count(totals.begin(), totals.end(), Real{0}) : 0;
  // Links between heights would hide how few a spot has to its sides.
  const auto is_raised = [](const Spot& spot) { return spot.z != 0; };
  if (input.comm().sum(std::ranges::count_if(tissue.own_spots(), is_raised)) > 0) {
    graph.reset();
    return link(wider_edges);
  }
  const bool serves = graph && graph->options == settings.spatial && graph->own_empty == empty;
  if (input.comm().sum(serves ? 0 : 1) > 0) graph = link(settings.spatial);
  if (input.comm().sum(graph->own_links - fewest_mean_links * (input.own_rows() - empty)) >= 0) return graph;
  graph.reset();
  return link(wider_edges);
}

void zero_blanks(const Matrix& fractions) {
  for_each(
      "spotwise::pipeline::zero_blanks", num_rows(fractions), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < num_columns(fractions); ++k) fractions(i, k) = fractions(i, k) >= 0 ? fractions(i, k) : 0;
      });
}

/// So that a spot counts about as much as each of its neighbours.
void weigh_own_and_near(const Matrix& own, const Matrix& near) {
  for_each(
      "spotwise::pipeline::weigh_own_and_near", num_rows(own), KOKKOS_LAMBDA(Index i) {
        for (Index k = 0; k < num_columns(own); ++k) own(i, k) = near(i, k) + own(i, k) / 8;
      });
}

/// `inner` becomes what `outer` has beyond it.
void read_rings(const PyramidSums& sums, const Matrix& inner, const Matrix& outer) {
  for_each_row(
      "spotwise::pipeline::read_rings", num_rows(inner), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* near = row_of(inner, i);
        Real* far = row_of(outer, i);
        sums.read(lanes, i, near, far);
        lanes.each(num_columns(inner), [=](Index k) { near[k] = larger(far[k] - near[k], Real{0}); });
      });
}

/// With zeros for blanks.
Matrix on_curve(const TissueReader& tissue, const Table& fractions, const Layout& curve,
                const std::vector<SmallIndex>& input_rows) {
  Matrix own = allocate_matrix("spotwise::pipeline::own_fractions", curve.own_rows(), fractions.columns);
  push_all_rows(tissue.layout(), borrow(fractions), find_nodes(curve, input_rows, tissue.layout()), curve, own);
  zero_blanks(own);
  return own;
}

Surroundings in_input_order(const TissueReader& tissue, const Layout& curve, const std::vector<SmallIndex>& input_rows,
                            Matrix near, Matrix wide) {
  const Layout& input = tissue.layout();
  const auto moved = [&](Matrix& rows) {
    return rows_to_one(filled_table(input.own_rows(), num_columns(rows), [&](const Matrix& placed) {
      push_all_rows(curve, std::exchange(rows, {}), input_rows, input, placed);
    }));
  };
  return {moved(near), moved(wide)};
}

}  // namespace

Surroundings find_surroundings(const TissueReader& tissue, std::shared_ptr<TissueGraph> graph, const Settings& settings,
                               const Fractions& estimates, EmptySpots empties) {
  graph = choose_graph(tissue, std::move(graph), settings, estimates.total_counts, empties);
  Matrix own = on_curve(tissue, estimates.values, graph->nodes, graph->input_rows);
  Matrix near = allocate_matrix("spotwise::pipeline::near", num_rows(own), num_columns(own));
  graph->mean.apply(own, near);
  weigh_own_and_near(own, near);
  graph->mean.add(near, own);
  return in_input_order(tissue, graph->nodes, graph->input_rows, std::exchange(near, {}), std::exchange(own, {}));
}

Surroundings find_cells_surroundings(const TissueReader& tissue, Real cell_width, const Fractions& estimates) {
  constexpr double side = 0.8;  // in cell widths
  Shared<Spot> curve = order_spots(tissue);
  const std::vector<SmallIndex> input_rows = input_rows_of(curve);
  unplace_nodes(curve, find_empty_nodes(find_nodes(curve.layout, input_rows, tissue.layout()), estimates.total_counts));
  Pyramid pyramid(curve.layout.comm(),
                  plan_pyramid(curve, slice_frames(curve, std::ssize(tissue.slices())), side * cell_width));
  curve.own = std::vector<Spot>();
  Matrix near = on_curve(tissue, estimates.values, curve.layout, input_rows);
  Matrix wide = allocate_matrix("spotwise::pipeline::wide", num_rows(near), num_columns(near));
  read_rings(pyramid.pool(near), near, wide);
  return in_input_order(tissue, curve.layout, input_rows, std::exchange(near, {}), std::exchange(wide, {}));
}

}  // namespace spotwise

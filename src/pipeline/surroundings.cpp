#include "pipeline/surroundings.hpp"

#include "base/parallel/for_each.hpp"
#include "methods/graph/graph_operator.hpp"

namespace spotwise {
namespace {

/// They reach further than the GCN's, as cells lie less evenly than spots do.
constexpr SpatialEdgeOptions surrounding_edges{.neighbours = 6, .longest_pitches = 3};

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

}  // namespace

Surroundings find_surroundings(const TissueReader& tissue, Shared<Spot> curve, const Table& fractions) {
  const Layout& input = tissue.layout();
  const Layout layout = curve.layout;
  std::vector<Index> nodes = find_nodes(curve, input);
  const std::vector<SmallIndex> input_rows = input_rows_of(curve);
  GraphOperator graph(layout, link_spots(std::move(curve), std::ssize(tissue.slices()), surrounding_edges, {}).graph,
                      OperatorKind::kernel);

  Matrix own = allocate_matrix("spotwise::pipeline::own_fractions", layout.own_rows(), fractions.columns);
  push_all_rows(input, to_device("spotwise::pipeline::fractions", fractions), std::exchange(nodes, {}), layout, own);
  zero_blanks(own);
  Matrix near = allocate_matrix("spotwise::pipeline::near", layout.own_rows(), fractions.columns);
  graph.apply(own, near);
  weigh_own_and_near(own, near);
  graph.add(near, own);

  const auto in_input_order = [&](Matrix& rows) {
    const Matrix placed = allocate_matrix("spotwise::pipeline::surroundings", input.own_rows(), fractions.columns);
    push_all_rows(layout, std::exchange(rows, {}), input_rows, input, placed);
    return rows_to_one(to_host(placed));
  };
  return {in_input_order(near), in_input_order(own)};
}

}  // namespace spotwise

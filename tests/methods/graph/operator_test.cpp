#include <set>

#include "methods/graph/graph_operator.hpp"
#include "methods/graph/mutual_edges.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

void check_operator(const Layout& nodes, bool loops, OperatorKind kind) {
  const Index n = nodes.total_rows();
  const std::vector<Edge> edges = random_edges(n, n, 1);  // some nodes stay alone
  const Table dense = dense_graph(n, edges, loops);
  const GraphMatrix matrix = assemble_graph(
      nodes, own_edges(edges), loops ? Normalisation::symmetric_with_loops : Normalisation::neighbour_mean);
  GraphOperator forward(nodes, matrix, kind);
  GraphOperator backward(nodes, matrix.transposed(), kind);
  for (const Index width : {3, 16, 213}) {
    const Table x = random_table(n, width, 2);
    const Matrix own_x = slice_columns(to_device("x", rows_in(x, nodes.own()), 32), {0, width});
    const Matrix y("y", nodes.own_rows(), width);
    const Table once = product(dense, x);
    const Table back = product(transpose(dense), x);
    forward.apply(own_x, y);
    EXPECT_TRUE(close(to_host(y), rows_in(once, nodes.own())));
    backward.add(own_x, y);
    EXPECT_TRUE(close(to_host(y), rows_in(tabulate(n, width, [&](Index i, Index j) { return once(i, j) + back(i, j); }),
                                          nodes.own())));
  }
}

TEST(GraphOperator, MatchesTheDenseProductWithEitherKind) {
  for (const Index block_rows : {4, 32}) {
    const Layout nodes(world(), 50, block_rows);
    EXPECT_TRUE(world().size() < 3 || block_rows == 4 || nodes.rows_of(0).size() == 0) << "a rank should be empty";
    for (const bool loops : {false, true}) {
      check_operator(nodes, loops, OperatorKind::petsc);
      for_each_simd_width([&] { check_operator(nodes, loops, OperatorKind::kernel); });
    }
  }
}

TEST(GraphOperator, HasTheSameBitsOnAnyNumberOfRanks) {
  const std::vector<Edge> edges = random_edges(60, 400, 3);
  const Table x = random_table(60, 16, 4);
  const auto apply = [&](const Layout& nodes, const std::vector<Edge>& listed) {
    const Matrix y("y", nodes.own_rows(), 16);
    GraphOperator(nodes, assemble_graph(nodes, listed, Normalisation::symmetric_with_loops), OperatorKind::kernel)
        .apply(to_device("x", rows_in(x, nodes.own())), y);
    return nodes.comm().gather_all(to_host(y).values);
  };
  EXPECT_EQ(apply(Layout(world(), 60, 4), own_edges(edges)), apply(Layout(Communicator(), 60, 4), edges));
}

TEST(MutualEdges, MatchABruteForceSearchThroughTies) {
  constexpr Index pseudo = 30;
  constexpr Index all = 200;
  const Table points = random_counts(all, 4, 5, 3);  // whole numbers: exact distances, and many equal
  const Table distance = tabulate(all, all, [&](Index a, Index b) {
    return row_sum(tabulate(1, 4, [&](Index, Index j) { return std::pow(points(a, j) - points(b, j), 2); }), 0);
  });
  const auto place = [&](Index from, Index to, Range among) {
    return std::ranges::count_if(indices_of(among), [&](Index other) {
      return std::pair(distance(from, other), other) < std::pair(distance(from, to), to);
    });
  };
  const Layout nodes(world(), all, 4);
  for (const Index k : {1, 7, 300}) {
    std::multiset<std::pair<Index, Index>> expected;
    for (Index p = 0; p < pseudo; ++p) {
      for (Index r = pseudo; r < all; ++r) {
        if (place(p, r, {pseudo, all}) < k && place(r, p, {0, pseudo}) < k) expected.emplace(p, r);
      }
    }
    std::multiset<std::pair<Index, Index>> found;
    const auto edges = mutual_edges(nodes, to_device("points", rows_in(points, nodes.own())), pseudo, k);
    for (const auto& [from, to] : world().gather_all(edges)) found.emplace(from, to);
    EXPECT_EQ(found, expected);
    EXPECT_FALSE(found.empty());
  }
}

}  // namespace
}  // namespace spotwise::test

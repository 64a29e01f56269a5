#include "methods/graph/mutual_edges.hpp"

#include <tuple>

#include "base/linalg/gemm.hpp"
#include "base/parallel/for_each.hpp"

namespace spotwise {
namespace {

constexpr Index panel_blocks = 16;  ///< The blocks of rows whose distances are held at a time.

/// A real spot on a pseudo-spot's list of nearest.
struct Candidate {
  Index pseudo = 0;
  Index real = -1;
  Real distance = HUGE_VALF;
  bool mutual = false;
};

Vector squared_norms(const Matrix& rows) {
  Vector norms = allocate_array<Real>("spotwise::graph::norms", num_rows(rows));
  for_each_row(
      "spotwise::graph::squared_norms", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        const Real* row = row_of(rows, i);
        const Real sum = lanes.sum(num_columns(rows), [&](Index j) { return row[j] * row[j]; });
        lanes.once([&] { norms(i) = sum; });
      });
  return norms;
}

void squared_distances(const Matrix& rows, const Matrix& pseudo, Index block_rows, const Matrix& distances) {
  multiply_by_transpose(rows, pseudo, distances, block_rows);
  const Vector row_norms = squared_norms(rows);
  const Vector pseudo_norms = squared_norms(pseudo);
  for_each_row(
      "spotwise::graph::distances", num_rows(rows), SPOTWISE_ROW_LAMBDA(lanes, i) {
        Real* out = row_of(distances, i);
        const Real own = row_norms(i);
        const Real* others = pseudo_norms.data();
        lanes.each(num_rows(pseudo), [&](Index p) { out[p] = (own + others[p]) - 2 * out[p]; });
      });
}

/// Brings each pseudo-spot's sorted list of `k` up to date with the nodes from `first_node` on.
void admit_nearest(const Matrix& distances, Index first_node, Index k, const Array<Candidate>& lists) {
  const Index num_pseudo = num_columns(distances);
  for_each(
      "spotwise::graph::admit_nearest", num_pseudo, KOKKOS_LAMBDA(Index p) {
        Candidate* list = lists.data() + p * k;
        for (Index i = num_pseudo > first_node ? num_pseudo - first_node : 0; i < num_rows(distances); ++i) {
          const Real distance = distances(i, p);
          if (!(distance < list[k - 1].distance)) continue;
          Index place = k - 1;
          for (; place > 0 && distance < list[place - 1].distance; --place) list[place] = list[place - 1];
          list[place] = {p, first_node + i, distance, false};
        }
        for (Candidate* entry = list; entry < list + k; ++entry) {
          if (entry->real < first_node) continue;
          const Real* seen_from_real = row_of(distances, entry->real - first_node);
          int closer = 0;
          for (Index q = 0; q < p; ++q) closer += seen_from_real[q] <= entry->distance ? 1 : 0;
          for (Index q = p + 1; q < num_pseudo; ++q) closer += seen_from_real[q] < entry->distance ? 1 : 0;
          entry->mutual = closer < k;
        }
      });
}

Matrix gather_pseudo_spots(const Layout& nodes, const Matrix& embedding, Index num_pseudo) {
  const Index own_pseudo = std::clamp<Index>(num_pseudo - nodes.own().begin, 0, nodes.own_rows());
  Table pseudo(num_pseudo, num_columns(embedding));
  pseudo.values = nodes.comm().gather_all(to_host(slice_rows(embedding, {0, own_pseudo})).values);
  return to_device("spotwise::graph::pseudo_embedding", pseudo);
}

}  // namespace

std::vector<Edge> mutual_edges(const Layout& nodes, const Matrix& embedding, Index num_pseudo, Index k) {
  if (k == 0) return {};
  const Matrix pseudo = gather_pseudo_spots(nodes, embedding, num_pseudo);
  const auto lists = to_device("spotwise::graph::candidates", std::vector<Candidate>(num_pseudo * k));
  const Index panel_rows = panel_blocks * nodes.block_rows();
  const Matrix panel = allocate_matrix("spotwise::graph::distances", panel_rows, num_pseudo);
  for_each_piece({0, nodes.own_rows()}, panel_rows, [&](Range rows) {
    const Matrix distances = slice_rows(panel, {0, rows.size()});
    squared_distances(slice_rows(embedding, rows), pseudo, nodes.block_rows(), distances);
    admit_nearest(distances, nodes.own().begin + rows.begin, k, lists);
  });

  std::vector<Candidate> candidates = to_host(lists);
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.real < 0; });
  const Communicator& comm = nodes.comm();
  candidates = comm.route(std::move(candidates), [&](const Candidate& c) { return c.pseudo % comm.size(); });
  std::sort(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
    return std::tie(a.pseudo, a.distance, a.real) < std::tie(b.pseudo, b.distance, b.real);
  });
  std::vector<Edge> edges;
  for (Index i = 0; i < std::ssize(candidates); ++i) {
    const bool among_nearest = i < k || candidates[i - k].pseudo != candidates[i].pseudo;
    if (among_nearest && candidates[i].mutual) edges.emplace_back(candidates[i].pseudo, candidates[i].real);
  }
  return edges;
}

}  // namespace spotwise

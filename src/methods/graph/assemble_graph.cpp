#include "methods/graph/assemble_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/host_tasks.hpp"
#include "base/linalg/petsc.hpp"

namespace spotwise {
namespace {

/// Sorts each row and removes its repeats, in place.
void merge_rows(std::vector<Index>& offsets, std::vector<SmallIndex>& columns) {
  const Index rows = std::ssize(offsets) - 1;
  std::vector<SmallIndex> lengths(rows);
  run_host_tasks({0, rows}, 1 << 14, [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i) {
      const auto first = columns.begin() + offsets[i];
      const auto last = columns.begin() + offsets[i + 1];
      std::sort(first, last);
      lengths[i] = static_cast<SmallIndex>(std::unique(first, last) - first);
    }
  });
  Index kept = 0;
  for (Index i = 0; i < rows; ++i) {
    const Index first = std::exchange(offsets[i], kept);
    for (Index e = first; e < first + lengths[i]; ++e) columns[kept++] = columns[e];
  }
  offsets.back() = kept;
  columns.resize(kept);
}

/// Turns the matrix's global columns into the rank's own.
void find_ghosts(const Layout& nodes, GraphMatrix& matrix) {
  if (nodes.comm().size() == 1) return;
  const Range own = nodes.own();
  std::vector<SmallIndex>& ghosts = matrix.ghosts;
  std::ranges::copy_if(matrix.columns, std::back_inserter(ghosts), [&](Index node) { return !own.contains(node); });
  std::ranges::sort(ghosts);
  ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());
  for (SmallIndex& node : matrix.columns) {
    node = static_cast<SmallIndex>(
        own.contains(node) ? node - own.begin : own.size() + (std::ranges::lower_bound(ghosts, node) - ghosts.begin()));
  }
  matrix.halo = plan_halo(nodes, ghosts);
}

void append_ghosts_values(const Communicator& comm, const HaloPlan& halo, std::vector<double>& values) {
  Parcels<double> parcels(comm.size());
  for (const auto& [rank, rows] : halo.sends) {
    for (const SmallIndex row : rows) parcels[rank].push_back(values[row]);
  }
  std::ranges::copy(join(comm.exchange(std::move(parcels))), std::back_inserter(values));
}

}  // namespace

GraphMatrix assemble_graph(const Layout& nodes, std::vector<Edge> edges, Normalisation normalisation) {
  const Range own = nodes.own();
  const bool loops = normalisation == Normalisation::symmetric_with_loops;
  std::vector<Edge> foreign;  // entries of other ranks' rows, and then theirs of this rank's
  for (const auto& [from, to] : edges) {
    if (!own.contains(from)) foreign.emplace_back(from, to);
    if (!own.contains(to)) foreign.emplace_back(to, from);
  }
  foreign = nodes.comm().route(std::move(foreign), [&](const Edge& entry) { return nodes.owner(entry.from); });
  const auto for_each_entry = [&](const auto& visit) {
    for (const auto& [from, to] : edges) {
      if (own.contains(from)) visit(from - own.begin, to);
      if (own.contains(to)) visit(to - own.begin, from);
    }
    for (const auto& [from, to] : foreign) visit(from - own.begin, to);
    for (Index node = own.begin; loops && node < own.end; ++node) visit(node - own.begin, node);
  };

  std::vector<Index> offsets(own.size() + 1);
  for_each_entry([&](Index row, Index /*column*/) { ++offsets[row]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<SmallIndex> columns(offsets.back());
  for_each_entry([&](Index row, Index column) { columns[--offsets[row]] = static_cast<SmallIndex>(column); });
  edges = std::vector<Edge>();
  merge_rows(offsets, columns);

  GraphMatrix matrix{std::move(offsets), std::move(columns), {}, {}, std::vector<double>(own.size()), true, loops};
  for (Index i = 0; i < own.size(); ++i) {
    const auto degree = static_cast<double>(std::max<Index>(1, matrix.offsets[i + 1] - matrix.offsets[i]));
    matrix.scales[i] = 1 / (loops ? std::sqrt(degree) : degree);
  }
  find_ghosts(nodes, matrix);
  append_ghosts_values(nodes.comm(), matrix.halo, matrix.scales);
  return matrix;
}

}  // namespace spotwise

#include "pipeline/tissue_links.hpp"

#include "methods/graph/curve_order.hpp"

namespace spotwise {

Shared<Spot> order_spots(const TissueReader& tissue) {
  const Layout& layout = tissue.layout();
  return order_along_curve(layout.comm(), layout.owners(), tissue.own_spots(), std::ssize(tissue.slices()));
}

std::vector<Index> find_nodes(const Layout& curve, const std::vector<SmallIndex>& input_rows, const Layout& input) {
  std::vector<Edge> pairs(input_rows.size());
  const Index first_node = curve.own().begin;
  for (Index i = 0; i < std::ssize(pairs); ++i) pairs[i] = {first_node + i, input_rows[i]};
  std::vector<Index> nodes(input.own_rows());
  const Index first_row = input.own().begin;
  for (const auto& [node, row] :
       input.comm().route(std::move(pairs), [&](const Edge& pair) { return input.owner(pair.to); }))
    nodes[row - first_row] = node;
  return nodes;
}

std::vector<SmallIndex> input_rows_of(const Shared<Spot>& spots) {
  return transformed(spots.own, [](const Spot& spot) { return static_cast<SmallIndex>(spot.input_row); });
}

std::vector<Index> find_empty_nodes(const std::vector<Index>& nodes, const std::vector<Real>& totals) {
  std::vector<Index> empty;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] == 0) empty.push_back(nodes[i]);
  }
  return empty;
}

void unplace_nodes(Shared<Spot>& curve, const std::vector<Index>& nodes) {
  const Layout& layout = curve.layout;
  const Index first = layout.own().begin;
  for (const Index node : layout.comm().route(nodes, [&](Index n) { return layout.owner(n); }))
    curve.own[node - first].unplace();
}

GraphMatrix link_spots(const Shared<Spot>& curve, const SliceFrames& frames, const SpatialEdgeOptions& options) {
  return assemble_graph(curve.layout, spatial_edges(curve, frames, options), Normalisation::neighbour_mean);
}

std::optional<TissueLinks> link_ahead(const Learners& learners, TissueReader& tissue, const GeneMaps& genes,
                                      const Shared<Spot>& curve, const SpatialEdgeOptions& options, RunLog& log) {
  if (tissue.layout().owners().begin != learners.ranks().end) return std::nullopt;
  const Layout input = tissue.layout().among(learners.side());
  log.begin("read ahead");
  std::vector<Real> totals;
  input.comm().together([&] {
    Counts counts;
    for_each_piece(input.own(), 4096, [&](Range rows) {
      tissue.read_counts(indices_of(rows), genes, counts);
      totals.insert(totals.end(), counts.totals.begin(), counts.totals.end());
    });
  });

  log.begin("link ahead");
  Shared<Spot> spots{input, curve.own};
  std::vector<Index> empty = find_empty_nodes(find_nodes(input, input_rows_of(spots), input), totals);
  unplace_nodes(spots, empty);
  TissueLinks links{options, std::move(empty),
                    link_spots(spots, slice_frames(spots, std::ssize(tissue.slices())), options)};
  HaloPlan& halo = links.graph.halo;  // which numbers the ranks as their side does
  for (HaloPlan::Send& send : halo.sends) send.rank += static_cast<int>(learners.ranks().end);
  for (HaloPlan::Receive& receive : halo.receives) receive.rank += static_cast<int>(learners.ranks().end);
  return links;
}

}  // namespace spotwise

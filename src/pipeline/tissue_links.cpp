#include "pipeline/tissue_links.hpp"

#include "methods/graph/curve_order.hpp"

namespace spotwise {
namespace {

std::vector<SmallIndex> find_empty_nodes(const std::vector<SmallIndex>& nodes, std::span<const Real> totals) {
  std::vector<SmallIndex> empty;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] == 0) empty.push_back(nodes[i]);
  }
  return empty;
}

void unplace_nodes(Curve& curve, const std::vector<SmallIndex>& nodes) {
  const Layout& layout = curve.layout;
  const Index first = layout.own().begin;
  const std::vector<SmallIndex> own = layout.comm().route(nodes, [&](Index n) { return layout.owner(n); });
  if (own.empty()) return;
  std::vector<bool> listed(layout.own_rows());
  for (const Index node : own) listed[node - first] = true;
  curve.own.change([&](Index i, Spot& spot) {
    if (listed[i]) spot.unplace();
  });
}

}  // namespace

Curve order_spots(const TissueReader& tissue) {
  const Layout& layout = tissue.layout();
  return order_along_curve(layout.comm(), layout.owners(), tissue.own_spots(), std::ssize(tissue.slices()));
}

std::vector<SmallIndex> find_nodes(const Curve& curve, const Layout& input) {
  std::vector<SmallIndex> nodes(input.own_rows());
  const Index first_node = curve.layout.own().begin;
  const Index first_row = input.own().begin;
  for_each_piece({0, curve.layout.most_rows()}, 1 << 20, [&](Range piece) {
    std::vector<Edge> pairs;
    for (Index i = piece.begin; i < std::min(piece.end, std::ssize(curve.own)); ++i)
      pairs.emplace_back(first_node + i, curve.own[i].input_row);
    for (const auto& [node, row] :
         input.comm().route(std::move(pairs), [&](const Edge& pair) { return input.owner(pair.to); }))
      nodes[row - first_row] = node;
  });
  return nodes;
}

GraphMatrix link_spots(const Shared<Spot>& curve, const SliceFrames& frames, const SpatialEdgeOptions& options) {
  return assemble_graph(curve.layout, spatial_edges(curve, frames, options), Normalisation::neighbour_mean);
}

PlacedCurve::PlacedCurve(Curve curve, std::vector<SmallIndex> nodes, Index num_slices, std::span<const Real> totals,
                         std::optional<TissueLinks> ahead)
    : spots_(std::move(curve)), nodes_(std::move(nodes)), last_(std::move(ahead)) {
  const Communicator& comm = spots_.layout.comm();
  const std::vector<SmallIndex> empty = find_empty_nodes(nodes_, totals);
  unplace_nodes(spots_, empty);
  frames_ = slice_frames(spots_, num_slices);
  left_out_ = comm.sum(std::ssize(empty));
  if (comm.sum(last_ && last_->empty_nodes == empty ? 0 : 1) > 0) last_.reset();
}

const GraphMatrix& PlacedCurve::link(const Tile& tile, const SpatialEdgeOptions& options) {
  if (!last_ || last_->options != options || !tile.is_whole || !last_is_whole_) {
    last_.reset();
    last_ = {options, {}, link_spots(tile.spots, frames_, options)};
    last_is_whole_ = tile.is_whole;
  }
  const std::vector<Index>& offsets = last_->graph.offsets;
  if (tile.number == 0) own_links_ = 0;
  for (const SmallIndex row : tile.core) own_links_ += offsets[row + 1] - offsets[row];
  return last_->graph;
}

Index PlacedCurve::count_links(const SpatialEdgeOptions& options, Index tile_rows) {
  if (own_links_ < 0 || !last_ || last_->options != options) {
    const Tiling tiles(spots_, frames_, tile_rows, graph_reach(options, 1));
    for (Index number = 0; number < tiles.size(); ++number) std::ignore = link(tiles.cut(number), options);
  }
  return spots_.layout.comm().sum(own_links_);
}

std::optional<TissueLinks> link_ahead(const Learners& learners, TissueReader& tissue, const GeneMaps& genes,
                                      const Curve& curve, const SpatialEdgeOptions& options, RunLog& log) {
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
  Curve spots{input, curve.own};
  std::vector<SmallIndex> empty = find_empty_nodes(find_nodes(spots, input), totals);
  unplace_nodes(spots, empty);
  TissueLinks links{options, std::move(empty),
                    link_spots({input, spots.own.load()}, slice_frames(spots, std::ssize(tissue.slices())), options)};
  HaloPlan& halo = links.graph.halo;  // which numbers the ranks as their side does
  for (HaloPlan::Send& send : halo.sends) send.rank += static_cast<int>(learners.ranks().end);
  for (HaloPlan::Receive& receive : halo.receives) receive.rank += static_cast<int>(learners.ranks().end);
  return links;
}

}  // namespace spotwise

#include "methods/graph/spatial_edges.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <array>
#include <limits>

#include "base/host_arrays.hpp"
#include "base/host_tasks.hpp"
#include "methods/graph/borders.hpp"

namespace spotwise {
namespace {

// NOLINTBEGIN(readability-identifier-naming): nanoflann names these members
struct Cloud {
  std::vector<Point> points;

  [[nodiscard]] std::size_t kdtree_get_point_count() const { return points.size(); }
  [[nodiscard]] double kdtree_get_pt(std::size_t i, std::size_t axis) const { return points[i].at[axis]; }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

/// The nearest spots within a radius, by squared distance and then by node.
class Nearest {
 public:
  using DistanceType = double;

  Nearest(const Cloud& cloud, Index capacity, double radius)
      : cloud_(cloud), found_(capacity), limit_(radius * radius) {}

  void restart(Index node) {
    self_ = node;
    std::ranges::fill(found_, std::pair(limit_, nobody));
  }
  bool addPoint(double square, std::size_t point) {
    const std::pair candidate(square, cloud_.points[point].node);
    if (candidate.second == self_ || !(candidate < found_.back())) return true;
    auto place = found_.end() - 1;
    for (; place != found_.begin() && candidate < place[-1]; --place) *place = place[-1];
    *place = candidate;
    return found_.back().first > 0;  // within a pile there is nothing more to find
  }
  [[nodiscard]] double worstDist() const { return search_margin * found_.back().first; }
  [[nodiscard]] static bool full() { return true; }
  static void sort() {}

  /// Fills the places of the edges that there are, out of one for each neighbour.
  void write_edges(Edge* edges) const {
    for (const auto& [square, node] : found_) {
      if (square > 0 && node != nobody) *edges++ = {self_, node};
    }
  }

 private:
  static constexpr Index nobody = std::numeric_limits<Index>::max();

  const Cloud& cloud_;
  std::vector<std::pair<double, Index>> found_;
  double limit_;
  Index self_ = 0;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::vector<Edge> spatial_edges(const Shared<Spot>& curve, const SliceFrames& frames,
                                const SpatialEdgeOptions& options) {
  if (options.neighbours == 0) return {};
  std::vector<double> radii = transformed(frames, &SliceFrame::pitch);
  const std::vector<double> gaps = transformed(frames, &SliceFrame::section_gap);
  Space spots{curve.layout, curve.own, gaps};
  std::ranges::transform(gaps, radii, spots.stretches.begin(),
                         [](double gap, double pitch) { return gap < pitch ? pitch / gap : 1; });
  const auto places = [&](double gap) { return options.neighbours + (gap > 0 ? 2 : 0); };  // for above and below
  const Index most_places = places(std::ranges::max(gaps, {}, places));
  for (double& radius : radii) radius *= options.longest_pitches;
  const std::vector<Patch> patches = cut_patches(spots, radii);
  const std::vector<Point> ghosts = swap_borders(spots, patches);

  const Index first_node = spots.layout.own().begin;
  std::vector<Edge> edges(spots.own.size() * most_places);
  run_host_tasks(std::ssize(patches), [&](Index p) {
    const Patch& patch = patches[p];
    Cloud cloud;
    const auto consider = [&](const Point& point) {
      if (patch.box_holds(point)) cloud.points.push_back(point);
    };
    for (const Patch& other : patches) {
      if (patch.overlaps(other)) for_each_placed(spots, other.nodes, consider);
    }
    std::ranges::for_each(ghosts, consider);
    const nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud, 3> tree(3, cloud);
    Nearest nearest(cloud, places(gaps[patch.slice]), radii[patch.slice]);
    for_each_placed(spots, patch.nodes, [&](const Point& point) {
      nearest.restart(point.node);
      tree.findNeighbors(nearest, point.at.data(), {});
      nearest.write_edges(&edges[(point.node - first_node) * most_places]);
    });
  });

  std::erase_if(edges, [](const Edge& edge) { return edge.from == edge.to; });
  return edges;
}

}  // namespace spotwise

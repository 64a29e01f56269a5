#include "methods/graph/spatial_edges.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <array>
#include <limits>

#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

/// Searches look this much further than needed, so that rounding cannot hide a tie or a spot at the limit.
constexpr double margin = 1 + 1e-9;

struct Point {
  std::array<double, 3> at;
  Index node;
  SmallIndex slice;
};

/// A run of one rank's spots within one slice, and the box in which their neighbours must lie.
struct Patch {
  Range nodes;
  SmallIndex slice = 0;
  int rank = 0;
  std::array<double, 3> low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  std::array<double, 3> high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  [[nodiscard]] bool box_holds(const Point& p) const {
    const auto within = [&](int axis) { return p.at[axis] >= low[axis] && p.at[axis] <= high[axis]; };
    return p.slice == slice && within(0) && within(1) && within(2);
  }
  [[nodiscard]] bool overlaps(const Patch& o) const {
    const auto meet = [&](int axis) { return o.low[axis] <= high[axis] && low[axis] <= o.high[axis]; };
    return o.slice == slice && meet(0) && meet(1) && meet(2);
  }
};

/// A rank's spots, as the search sees them.
struct Space {
  const Layout& layout;
  const std::vector<Spot>& own;
  std::vector<double> stretches;  ///< Of each slice's heights.
};

template <class Visit>
void for_each_placed(const Space& spots, Range nodes, const Visit& visit) {
  const Index first = spots.layout.own().begin;
  for (Index node = nodes.begin; node < nodes.end; ++node) {
    const Spot& spot = spots.own[node - first];
    if (spot.placed()) visit(Point{{spot.x, spot.y, spot.z * spots.stretches[spot.slice]}, node, spot.slice});
  }
}

std::vector<Patch> cut_patches(const Space& spots, const std::vector<double>& radii) {
  constexpr Index patch_spots = 2048;  // a tree of this size stays in cache
  const Range own = spots.layout.own();
  std::vector<Patch> patches;
  for (Index first = own.begin, last = first; first < own.end; first = last) {
    const SmallIndex slice = spots.own[first - own.begin].slice;
    while (last < std::min(own.end, first + patch_spots) && spots.own[last - own.begin].slice == slice) ++last;
    if (std::isnan(radii[slice])) continue;
    Patch& patch = patches.emplace_back(Patch{{first, last}, slice, spots.layout.comm().rank()});
    for_each_placed(spots, patch.nodes, [&](const Point& point) {
      for (const int axis : {0, 1, 2}) {
        patch.low[axis] = std::min(patch.low[axis], point.at[axis] - margin * radii[slice]);
        patch.high[axis] = std::max(patch.high[axis], point.at[axis] + margin * radii[slice]);
      }
    });
  }
  return patches;
}

/// The other ranks' patches that may reach this rank's. All ranks hear only of one box for each rank and slice.
std::vector<Patch> swap_patches(const Communicator& comm, const std::vector<Patch>& patches) {
  std::vector<Patch> outlines;
  for (const Patch& patch : patches) {
    if (outlines.empty() || outlines.back().slice != patch.slice) outlines.push_back(patch);
    std::ranges::transform(outlines.back().low, patch.low, outlines.back().low.begin(), std::ranges::min);
    std::ranges::transform(outlines.back().high, patch.high, outlines.back().high.begin(), std::ranges::max);
  }
  Parcels<Patch> parcels(comm.size());
  for (const Patch& remote : comm.gather_all(outlines)) {
    if (remote.rank == comm.rank()) continue;
    std::ranges::copy_if(patches, std::back_inserter(parcels[remote.rank]),
                         [&](const Patch& own) { return own.overlaps(remote); });
  }
  return join(comm.exchange(std::move(parcels)));
}

/// The other ranks' spots within the boxes of this rank's patches.
std::vector<Point> swap_borders(const Space& spots, const std::vector<Patch>& patches) {
  const Communicator& comm = spots.layout.comm();
  Parcels<Point> borders(comm.size());
  for (const Patch& remote : swap_patches(comm, patches)) {
    for (const Patch& own : patches) {
      if (!own.overlaps(remote)) continue;
      for_each_placed(spots, own.nodes, [&](const Point& point) {
        if (remote.box_holds(point)) borders[remote.rank].push_back(point);
      });
    }
  }
  for (std::vector<Point>& border : borders) {
    std::ranges::sort(border, {}, &Point::node);
    border.erase(std::ranges::unique(border, {}, &Point::node).begin(), border.end());
  }
  return join(comm.exchange(std::move(borders)));
}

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
  [[nodiscard]] double worstDist() const { return margin * found_.back().first; }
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

std::vector<Edge> spatial_edges(const Shared<Spot>& curve, Index num_slices, const SpatialEdgeOptions& options) {
  if (options.neighbours == 0) return {};
  std::vector<double> radii = slice_pitches(curve, num_slices);
  const std::vector<double> gaps = section_gaps(curve, num_slices);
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

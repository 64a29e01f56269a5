#include "methods/graph/spatial_edges.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <optional>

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

/// A cloud sorted into squares as wide as the search reaches. On evenly spread spots it is several times as fast as a
/// tree.
class SquareLists {
 public:
  /// Null if the squares would be mostly empty, or any would be crowded.
  static std::optional<SquareLists> sort(Cloud& cloud, const Patch& patch, double radius) {
    constexpr SmallIndex most_in_square = 32;
    SquareLists squares(patch, search_margin * radius);
    const double columns = std::floor((patch.high[0] - patch.low[0]) * squares.per_side_) + 3;
    const double rows = std::floor((patch.high[1] - patch.low[1]) * squares.per_side_) + 3;
    if (!(columns > 0 && rows > 0 && columns * rows <= 16 * static_cast<double>(cloud.points.size()))) return {};
    squares.columns_ = static_cast<Index>(columns);
    std::vector<SmallIndex>& starts = squares.starts_;
    starts.resize(static_cast<Index>(columns * rows) + 1);
    for (const Point& point : cloud.points) {
      if (++starts[squares.square_of(point)] > most_in_square) return {};
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Point> sorted(cloud.points.size());
    for (const Point& point : cloud.points) sorted[--starts[squares.square_of(point)]] = point;
    cloud.points = std::move(sorted);
    return squares;
  }

  void search(const Cloud& cloud, const Point& point, Nearest& nearest) const {
    const Index middle = square_of(point);
    for (const Index square : {middle, middle - columns_, middle + columns_}) {
      for (Index n = starts_[square - 1]; n < starts_[square + 2]; ++n) {
        double distance = 0;
        for (const int axis : {0, 1, 2}) distance += std::pow(point.at[axis] - cloud.points[n].at[axis], 2);
        if (distance <= nearest.worstDist()) nearest.addPoint(distance, n);
      }
    }
  }

 private:
  SquareLists(const Patch& patch, double side) : low_(patch.low), per_side_(1 / side) {}

  /// There is an empty one on every side.
  [[nodiscard]] Index square_of(const Point& point) const {
    const auto along = [&](int axis) { return static_cast<Index>((point.at[axis] - low_[axis]) * per_side_) + 1; };
    return along(1) * columns_ + along(0);
  }

  std::array<double, 3> low_;
  double per_side_;
  Index columns_ = 0;
  std::vector<SmallIndex> starts_;
};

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
  const std::vector<Patch> patches = cut_patches(spots, radii, spots.layout.own());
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
    const std::optional<SquareLists> squares = SquareLists::sort(cloud, patch, radii[patch.slice]);
    std::optional<nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud, 3>> tree;
    if (!squares) tree.emplace(3, cloud);
    Nearest nearest(cloud, places(gaps[patch.slice]), radii[patch.slice]);
    for_each_placed(spots, patch.nodes, [&](const Point& point) {
      nearest.restart(point.node);
      if (squares) squares->search(cloud, point, nearest);
      if (tree) tree->findNeighbors(nearest, point.at.data(), {});
      nearest.write_edges(&edges[(point.node - first_node) * most_places]);
    });
  });

  std::erase_if(edges, [](const Edge& edge) { return edge.from == edge.to; });
  return edges;
}

}  // namespace spotwise

#include "methods/graph/pyramid_plan.hpp"

#include <boost/container_hash/hash.hpp>

#include <numeric>
#include <unordered_map>

#include "base/host_arrays.hpp"
#include "base/host_tasks.hpp"
#include "base/linalg/petsc.hpp"
#include "methods/graph/borders.hpp"

namespace spotwise {
namespace {

constexpr int across = PyramidPlan::across;
constexpr int nine = PyramidPlan::nine;
/// In pitches. It keeps a grid's spots off the squares' edges, where rounding would decide their side.
constexpr double grid_offset = 0.3183;

/// Numbers the squares as they are first met.
class SquareNumbers {
 public:
  SquareNumbers(const SliceFrames& frames, double side) : frames_(frames), side_(side) {}

  /// Gives the place of a point, and its small square.
  std::pair<PyramidPlan::Place, SmallIndex> add(const Point& point) {
    const auto [x, y, z] = frames_[point.slice].place(point.at[0], point.at[1], point.at[2]);
    const double column = (x + grid_offset) / (across * side_);
    const double row = (y + grid_offset) / (across * side_);
    const Key key{std::floor(column), std::floor(row), std::floor((z + grid_offset) / side_),
                  static_cast<double>(point.slice)};
    if (last_ == 0 || key != keys_[last_]) {  // along the curve, most points share the last one's
      const auto [entry, added] = numbers_.try_emplace(key, static_cast<SmallIndex>(keys_.size()));
      if (added) {
        keys_.push_back(key);
        children_.resize(children_.size() + nine);
      }
      last_ = entry->second;
    }
    const auto within = [](double part) { return std::min(static_cast<Real>(across * part), across - 1e-4F); };
    const PyramidPlan::Place place{last_, within(column - key[0]), within(row - key[1])};
    SmallIndex& child =
        children_[Index{last_} * nine + static_cast<Index>(place.y) * across + static_cast<Index>(place.x)];
    if (child == 0) child = small_squares_++;
    return {place, child};
  }

  [[nodiscard]] Index small_squares() const { return small_squares_; }
  [[nodiscard]] const std::vector<SmallIndex>& children() const { return children_; }

  [[nodiscard]] std::vector<SmallIndex> find_neighbours() const {
    std::vector<SmallIndex> neighbours(children_.size());
    run_host_tasks({1, std::ssize(keys_)}, 1 << 12, [&](Range squares) {
      for (Index e = squares.begin * nine; e < squares.end * nine; ++e) {
        Key key = keys_[e / nine];
        const auto [row, column] = std::div(e % nine, Index{across});
        key[0] += static_cast<double>(column - 1);
        key[1] += static_cast<double>(row - 1);
        if (const auto found = numbers_.find(key); found != numbers_.end()) neighbours[e] = found->second;
      }
    });
    return neighbours;
  }

 private:
  using Key = std::array<double, 4>;

  const SliceFrames& frames_;
  double side_;
  std::unordered_map<Key, SmallIndex, boost::hash<Key>> numbers_;
  std::vector<Key> keys_{Key{}};
  std::vector<SmallIndex> children_ = std::vector<SmallIndex>(nine);
  SmallIndex small_squares_ = 1;
  SmallIndex last_ = 0;
};

}  // namespace

PyramidPlan plan_pyramid(const Shared<Spot>& curve, const SliceFrames& frames, double side) {
  const Layout& layout = curve.layout;
  const Range own = layout.own();
  PyramidPlan plan;
  std::vector<Point> ghosts;
  const Space space{layout, curve.own, std::vector<double>(frames.size(), 1)};
  if (layout.comm().size() > 1) {
    const auto reach = [&](const SliceFrame& frame) { return pyramid_reach(side) * frame.pitch; };
    ghosts = swap_borders(space, cut_patches(space, transformed(frames, reach), own));
    plan.halo =
        plan_halo(layout, transformed(ghosts, [](const Point& ghost) { return static_cast<SmallIndex>(ghost.node); }));
  }

  SquareNumbers squares(frames, side);
  plan.places.resize(own.size());
  std::vector<SmallIndex> homes(own.size() + ghosts.size());
  for_each_placed(space, own, [&](const Point& point) {
    const Index row = point.node - own.begin;
    if (frames[point.slice].pitch > 0) std::tie(plan.places[row], homes[row]) = squares.add(point);
  });
  for (std::size_t g = 0; g < ghosts.size(); ++g) homes[own.size() + g] = squares.add(ghosts[g]).second;
  plan.children = squares.children();
  plan.neighbours = squares.find_neighbours();

  plan.offsets.resize(squares.small_squares() + 1);
  for (const SmallIndex home : homes) plan.offsets[home] += home > 0 ? 1 : 0;
  std::partial_sum(plan.offsets.begin(), plan.offsets.end(), plan.offsets.begin());
  plan.members.resize(plan.offsets.back());
  const Index later = own.size() + (std::ranges::lower_bound(ghosts, own.begin, {}, &Point::node) - ghosts.begin());
  for (const Range rows : {Range{later, std::ssize(homes)}, Range{0, own.size()}, Range{own.size(), later}}) {
    for (Index row = rows.end - 1; row >= rows.begin; --row) {
      if (homes[row] > 0) plan.members[--plan.offsets[homes[row]]] = static_cast<SmallIndex>(row);
    }
  }
  return plan;
}

}  // namespace spotwise

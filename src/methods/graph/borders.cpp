#include "methods/graph/borders.hpp"

#include <algorithm>

namespace spotwise {

std::vector<Patch> swap_patches(const Communicator& comm, const std::vector<Patch>& offered,
                                const std::vector<Patch>& held) {
  std::vector<Patch> outlines;
  for (const Patch& patch : held) {
    if (outlines.empty() || outlines.back().slice != patch.slice) outlines.push_back(patch);
    std::ranges::transform(outlines.back().low, patch.low, outlines.back().low.begin(), std::ranges::min);
    std::ranges::transform(outlines.back().high, patch.high, outlines.back().high.begin(), std::ranges::max);
  }
  Parcels<Patch> parcels(comm.size());
  for (const Patch& remote : comm.gather_all(outlines)) {
    if (remote.rank == comm.rank()) continue;
    std::ranges::copy_if(offered, std::back_inserter(parcels[remote.rank]),
                         [&](const Patch& own) { return own.overlaps(remote); });
  }
  return join(comm.exchange(std::move(parcels)));
}

std::vector<Patch> cut_patches(const Space& spots, const std::vector<double>& radii, Range nodes) {
  constexpr Index patch_spots = 2048;  // a tree of this size stays in cache
  const auto slice_of = [&](Index node) { return spots.own[node - spots.first_node].slice; };
  std::vector<Patch> patches;
  for (Index first = nodes.begin, last = first; first < nodes.end; first = last) {
    const SmallIndex slice = slice_of(first);
    while (last < std::min(nodes.end, first + patch_spots) && slice_of(last) == slice) ++last;
    if (std::isnan(radii[slice])) continue;
    Patch& patch = patches.emplace_back(Patch{{first, last}, slice, spots.layout.comm().rank()});
    for_each_placed(spots, patch.nodes, [&](const Point& point) {
      for (const int axis : {0, 1, 2}) {
        patch.low[axis] = std::min(patch.low[axis], point.at[axis] - search_margin * radii[slice]);
        patch.high[axis] = std::max(patch.high[axis], point.at[axis] + search_margin * radii[slice]);
      }
    });
  }
  return patches;
}

std::vector<Point> swap_borders(const Space& spots, const std::vector<Patch>& patches) {
  const Communicator& comm = spots.layout.comm();
  Parcels<Point> borders(comm.size());
  for (const Patch& remote : swap_patches(comm, patches, patches)) {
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

}  // namespace spotwise

#include "methods/graph/tiles.hpp"

#include <utility>

#include "base/host_arrays.hpp"
#include "base/host_tasks.hpp"
#include "methods/graph/borders.hpp"

namespace spotwise {
namespace {

void add_run(Range run, std::vector<Range>& runs) {
  if (!runs.empty() && runs.back().end >= run.begin) {
    runs.back().end = std::max(runs.back().end, run.end);
  } else if (run.size() > 0) {
    runs.push_back(run);
  }
}

std::vector<Range> merge_runs(std::vector<Range> runs) {
  std::ranges::sort(runs, {}, &Range::begin);
  std::vector<Range> merged;
  for (const Range run : runs) add_run(run, merged);
  return merged;
}

/// Calls `visit` with some of this rank's `nodes` unpacked.
void with_space(const Curve& curve, Index slices, Range nodes, const auto& visit) {
  const Index first = curve.layout.own().begin;
  const std::vector<Spot> spots = curve.own.read({nodes.begin - first, nodes.end - first});
  visit(Space{curve.layout, spots, std::vector<double>(slices, 1), nodes.begin});
}

std::vector<Patch> cut_patches(const Curve& curve, const std::vector<double>& radii, Range nodes) {
  constexpr Index task_spots = 1 << 14;
  Parcels<Patch> patches(divide_up(nodes.size(), task_spots));
  run_host_tasks(nodes, task_spots, [&](Range some) {
    with_space(curve, std::ssize(radii), some, [&](const Space& space) {
      patches[(some.begin - nodes.begin) / task_spots] = spotwise::cut_patches(space, radii, some);
    });
  });
  return join(std::move(patches));
}

/// The runs of this rank's rows that lie in its `core`, or within reach of any rank's. `held` covers all of them.
std::vector<Range> find_members(const Curve& curve, const std::vector<Patch>& held, Range core,
                                const std::vector<double>& radii) {
  const Index first = curve.layout.own().begin;
  std::vector<Patch> reaching = cut_patches(curve, radii, {first + core.begin, first + core.end});
  std::ranges::copy(swap_patches(curve.layout.comm(), reaching, held), std::back_inserter(reaching));
  Parcels<Range> runs(held.size());
  run_host_tasks(std::ssize(held), [&](Index p) {
    const Patch& patch = held[p];
    if (core.contains(patch.nodes.begin - first) && core.contains(patch.nodes.end - 1 - first)) return;
    std::vector<Patch> near;
    std::ranges::copy_if(reaching, std::back_inserter(near), [&](const Patch& other) { return patch.overlaps(other); });
    if (near.empty()) return;
    with_space(curve, std::ssize(radii), patch.nodes, [&](const Space& space) {
      for_each_placed(space, patch.nodes, [&](const Point& point) {
        if (std::ranges::any_of(near, [&](const Patch& other) { return other.box_holds(point); }))
          add_run({point.node - first, point.node - first + 1}, runs[p]);
      });
    });
  });
  runs.push_back({core});
  return merge_runs(join(std::move(runs)));
}

Index count_rows(const std::vector<Range>& runs) {
  Index rows = 0;
  for (const Range run : runs) rows += run.size();
  return rows;
}

}  // namespace

Tiling::Tiling(const Curve& curve, const SliceFrames& frames, Index core_rows, double reach) : curve_(curve) {
  const Layout& layout = curve.layout;
  const Index count = divide_up(layout.most_rows(), core_rows);
  if (count == 1) {
    members_.push_back({{0, layout.own_rows()}});
    return;
  }
  const std::vector<Patch> held = cut_patches(curve, std::vector<double>(frames.size()), layout.own());
  const std::vector<double> radii = transformed(frames, [&](const SliceFrame& frame) { return reach * frame.pitch; });
  for (Index number = 0; number < count; ++number)
    members_.push_back(find_members(curve, held, even_part(layout.own_rows(), count, number), radii));
}

Tile Tiling::cut(Index number) const {
  const Layout& layout = curve_.layout;
  const Range core = even_part(layout.own_rows(), size(), number);
  std::vector<Spot> spots;
  std::vector<char> in_core;
  spots.reserve(count_rows(members_[number]));
  for (const Range run : members_[number]) {
    for (Index row = run.begin; row < run.end; ++row) {
      spots.push_back(curve_.own[row]);
      in_core.push_back(core.contains(row) ? 1 : 0);
    }
  }
  Tile tile{number, size() == 1, {layout, std::move(spots)}, {}};
  if (!tile.is_whole) {
    tile.spots = share_evenly(layout.comm(), layout.owners(), std::move(tile.spots.own));
    in_core = share_evenly(layout.comm(), layout.owners(), std::move(in_core)).own;
  }
  for (SmallIndex row = 0; row < std::ssize(in_core); ++row) {
    if (in_core[row] != 0) tile.core.push_back(row);
  }
  return tile;
}

void Tiling::load(const Tile& tile, RowStore& on_curve, Real* values) const {
  const Layout& layout = tile.spots.layout;
  const Communicator& comm = layout.comm();
  const Index columns = on_curve.columns();
  const Index first = comm.sum_before(count_rows(members_[tile.number]));
  Parcels<Real> parcels(comm.size());
  Index kept = 0;
  comm.together([&] {
    for (Index place = first; Range run : members_[tile.number]) {
      while (run.size() > 0) {
        const int owner = layout.owner(place);
        const Index count = std::min(run.size(), layout.rows_of(owner).end - place);
        Real* out = nullptr;
        if (owner == comm.rank()) {
          out = values + (place - layout.own().begin) * columns;
          kept += count;
        } else {
          parcels[owner].resize(parcels[owner].size() + count * columns);
          out = std::to_address(parcels[owner].end() - count * columns);
        }
        on_curve.read({run.begin, run.begin + count}, out);
        run.begin += count;
        place += count;
      }
    }
  });
  parcels = comm.exchange(std::move(parcels));
  for (int rank = 0; rank < comm.size(); ++rank)
    values = rank == comm.rank() ? values + kept * columns : std::ranges::copy(parcels[rank], values).out;

  Index unused = 0;
  for (const Range run : merge_runs(join(Parcels<Range>(members_.begin() + tile.number + 1, members_.end()))))
    on_curve.release({std::exchange(unused, run.end), run.begin});
  on_curve.release({unused, on_curve.rows()});
}

}  // namespace spotwise

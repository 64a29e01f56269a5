#include "app/report/lattices.hpp"

#include <algorithm>
#include <cmath>

#include "app/report/lattice_fit.hpp"
#include "base/host_tasks.hpp"
#include "base/index.hpp"

namespace spotwise {
namespace {

constexpr Index least_bins = 2000;
constexpr double sample_spots = 1024;
constexpr std::size_t patch_spots = 256;

using Slices = std::vector<std::span<const SmallIndex>>;
using Points = std::vector<PlanePoint>;

template <class T>
struct OfSlice {
  Index slice;
  T value;
};

/// The order of distance from `centre`. Ties go by position, so that it does not depend on the ranks.
auto outwards(PlanePoint centre) {
  return [=](PlanePoint point) {
    const double dx = point[0] - centre[0];
    const double dy = point[1] - centre[1];
    return std::pair(dx * dx + dy * dy, point);
  };
}

/// The slices are dealt out to the ranks, and each gets all ranks' points of its own. Collective.
std::vector<Points> deal_out(const Communicator& comm, const std::vector<Points>& own) {
  std::vector<OfSlice<PlanePoint>> points;
  for (Index s = 0; s < std::ssize(own); ++s) {
    for (const PlanePoint& point : own[s]) points.push_back({s, point});
  }
  std::vector<Points> dealt(own.size());
  const auto owner = [&](const OfSlice<PlanePoint>& point) { return point.slice % comm.size(); };
  for (const auto& [slice, point] : comm.route(std::move(points), owner)) dealt[slice].push_back(point);
  return dealt;
}

/// This rank's part of a sample of a slice that has `total` spots.
Points sample_slice(const SpotList& spots, std::span<const SmallIndex> slice, Index total) {
  if (total < least_bins) return {};
  constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;  // a plain stride could keep to one column
  const auto limit = static_cast<std::uint64_t>(0x1p64 * sample_spots / static_cast<double>(total));
  Points sample;
  for (const SmallIndex i : slice) {
    if (spots[i].input_row * golden < limit) sample.push_back({spots[i].x, spots[i].y});
  }
  return sample;
}

/// The point nearest to the medians.
PlanePoint middle_of(Points points) {
  PlanePoint medians{};
  for (int axis = 0; axis < 2; ++axis) {
    const auto middle = points.begin() + std::ssize(points) / 2;
    std::ranges::nth_element(points, middle, {}, [&](PlanePoint point) { return point[axis]; });
    medians[axis] = (*middle)[axis];
  }
  return std::ranges::min(points, {}, outwards(medians));
}

void keep_nearest(Points& points, PlanePoint centre) {
  if (points.size() <= patch_spots) return;
  std::ranges::nth_element(points, points.begin() + patch_spots - 1, {}, outwards(centre));
  points.resize(patch_spots);
}

Points cut_patch(const SpotList& spots, std::span<const SmallIndex> slice, PlanePoint centre) {
  Points patch;
  double reach = HUGE_VAL;
  for (const SmallIndex i : slice) {
    const PlanePoint point{spots[i].x, spots[i].y};
    if (outwards(centre)(point).first > reach) continue;
    patch.push_back(point);
    if (patch.size() < 2 * patch_spots) continue;
    keep_nearest(patch, centre);
    reach = outwards(centre)(patch.back()).first;
  }
  keep_nearest(patch, centre);
  return patch;
}

/// On every rank, the fits of the slices that have one. Collective.
std::vector<OfSlice<LatticeFit>> fit_slices(const Communicator& comm, const SpotList& spots, const Slices& slices) {
  const Index count = std::ssize(slices);
  std::vector<Index> totals(count);
  std::ranges::transform(slices, totals.begin(), std::ranges::ssize);
  comm.add_up(totals);
  std::vector<Points> samples(count);
  run_host_tasks(count, [&](Index s) { samples[s] = sample_slice(spots, slices[s], totals[s]); });
  samples = deal_out(comm, samples);

  std::vector<OfSlice<PlanePoint>> own_anchors;
  for (Index s = 0; s < count; ++s) {
    if (!samples[s].empty()) own_anchors.push_back({s, middle_of(samples[s])});
  }
  const std::vector<OfSlice<PlanePoint>> anchors = comm.gather_all(own_anchors);
  std::vector<Points> patches(count);
  run_host_tasks(std::ssize(anchors), [&](Index a) {
    patches[anchors[a].slice] = cut_patch(spots, slices[anchors[a].slice], anchors[a].value);
  });
  patches = deal_out(comm, patches);

  std::vector<OfSlice<LatticeFit>> fits;
  for (const auto& [s, anchor] : own_anchors) {
    keep_nearest(patches[s], anchor);
    for (Points* points : {&patches[s], &samples[s]}) std::ranges::sort(*points, {}, outwards(anchor));
    if (const auto fit = fit_lattice(patches[s], samples[s])) fits.push_back({s, *fit});
  }
  return comm.gather_all(fits);
}

/// Counted from the fit's anchor. Those that lie too far for a lattice still do.
std::vector<Bin> locate_bins(const SpotList& spots, std::span<const SmallIndex> slice, const LatticeFit& fit) {
  const auto nearest = [](double place) {
    constexpr SmallIndex far = Lattice::longest_side;
    return std::abs(place) < far ? static_cast<SmallIndex>(place + (far + 0.5)) - far : far;
  };
  std::vector<Bin> bins(slice.size());
  run_host_tasks({0, std::ssize(bins)}, 1 << 16, [&](Range part) {
    for (Index n = part.begin; n < part.end; ++n) {
      const auto [column, row] = fit.locate({spots[slice[n]].x, spots[slice[n]].y});
      bins[n] = {nearest(column), nearest(row)};
    }
  });
  return bins;
}

/// `ends` has the bins' -first column, -first row, last column and last row.
std::optional<Lattice> make_lattice(const LatticeFit& fit, std::vector<Bin> bins, std::span<const double> ends) {
  const auto columns = static_cast<Index>(ends[0] + ends[2] + 1);
  const auto rows = static_cast<Index>(ends[1] + ends[3] + 1);
  if (std::max(columns, rows) > Lattice::longest_side) return std::nullopt;
  for (Bin& bin : bins)
    bin = {bin.column + static_cast<SmallIndex>(ends[0]), bin.row + static_cast<SmallIndex>(ends[1])};
  const auto& [column, row] = fit.weights;
  const double scale = fit.step / (column[1] * row[2] - column[2] * row[1]);
  Lattice lattice{
      {}, {scale * row[2], -scale * row[1]}, {-scale * column[2], scale * column[1]}, columns, rows, std::move(bins)};
  for (int axis = 0; axis < 2; ++axis) {
    lattice.origin[axis] =
        fit.anchor[axis] - (ends[0] + column[0]) * lattice.across[axis] - (ends[1] + row[0]) * lattice.down[axis];
  }
  return lattice;
}

}  // namespace

std::vector<std::optional<Lattice>> find_lattices(const Communicator& comm, const SpotList& spots,
                                                  const Slices& slices) {
  const std::vector<OfSlice<LatticeFit>> fits = fit_slices(comm, spots, slices);
  std::vector<std::vector<Bin>> bins(slices.size());
  TableOf<double> ends(std::ssize(slices), 4, -HUGE_VAL);
  for (const auto& [s, fit] : fits) {
    bins[s] = locate_bins(spots, slices[s], fit);
    std::array<SmallIndex, 4> own{};  // the anchor's bin
    for (const auto& [column, row] : bins[s])
      own = {std::max(own[0], -column), std::max(own[1], -row), std::max(own[2], column), std::max(own[3], row)};
    std::ranges::copy(own, &ends(s, 0));
  }
  comm.maximise(ends.values);
  std::vector<std::optional<Lattice>> lattices(slices.size());
  for (const auto& [s, fit] : fits) lattices[s] = make_lattice(fit, std::move(bins[s]), ends.row(s));
  return lattices;
}

}  // namespace spotwise

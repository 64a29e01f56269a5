#include <algorithm>
#include <limits>
#include <span>
#include <tuple>

#include "base/host_arrays.hpp"
#include "base/host_tasks.hpp"
#include "methods/graph/spatial_edges.hpp"

namespace spotwise {
namespace {

constexpr Index measured_spots = 32;  ///< A few dozen of a patch's spots are as good as all of them.

struct Estimate {
  SmallIndex slice;
  double pitch;
  Index spots;
};

/// NaN unless the patch has two positions.
double patch_pitch(std::span<const Spot> patch) {
  constexpr double none = std::numeric_limits<double>::infinity();
  std::vector<double> distances;
  for (Index i = 0; i < std::ssize(patch); i += divide_up(std::ssize(patch), measured_spots)) {
    double nearest = none;
    for (const Spot& other : patch) {
      const double dx = other.x - patch[i].x;
      const double dy = other.y - patch[i].y;
      const double dz = double{other.z} - patch[i].z;
      const double square = dx * dx + dy * dy + dz * dz;
      if (square > 0 && square < nearest) nearest = square;
    }
    if (patch[i].placed() && nearest < none) distances.push_back(std::sqrt(nearest));
  }
  return median(std::move(distances));
}

std::vector<Estimate> estimate_by_block(const Shared<Spot>& spots) {
  Parcels<Estimate> by_block(spots.layout.own_blocks());
  run_host_tasks({0, std::ssize(spots.own)}, spots.layout.block_rows(), [&](Range block) {
    for (Index first = block.begin, last = first; first < block.end; first = last) {
      while (last < block.end && spots.own[last].slice == spots.own[first].slice) ++last;
      const auto patch = std::span(spots.own).subspan(first, last - first);
      if (const double pitch = patch_pitch(patch); pitch > 0) {
        const Index placed = std::ranges::count_if(patch, &Spot::placed);
        by_block[block.begin / spots.layout.block_rows()].push_back({patch[0].slice, pitch, placed});
      }
    }
  });
  std::vector<Estimate> estimates;
  for (const auto& block : by_block) estimates.insert(estimates.end(), block.begin(), block.end());
  return estimates;
}

}  // namespace

std::vector<double> slice_pitches(const Shared<Spot>& spots, Index num_slices) {
  std::vector<Estimate> estimates = spots.layout.comm().gather_all(estimate_by_block(spots));
  std::ranges::sort(estimates, {}, &Estimate::pitch);
  std::vector<Index> balance(num_slices);  // the spots at or above an estimate, less those below
  for (const Estimate& estimate : estimates) balance[estimate.slice] += estimate.spots;
  std::vector<double> pitches(num_slices, std::numeric_limits<double>::quiet_NaN());
  for (const Estimate& estimate : estimates) {
    if (balance[estimate.slice] > 0) pitches[estimate.slice] = estimate.pitch;
    balance[estimate.slice] -= 2 * estimate.spots;
  }
  return pitches;
}

}  // namespace spotwise

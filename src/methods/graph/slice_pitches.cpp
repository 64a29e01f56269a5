#include <algorithm>
#include <bit>
#include <limits>
#include <span>

#include "base/host_arrays.hpp"
#include "base/host_tasks.hpp"
#include "methods/graph/spatial_edges.hpp"

namespace spotwise {
namespace {

constexpr Index measured_spots = 32;  ///< A few dozen of a patch's spots are as good as all of them.

/// Spots lie on a lattice if the quartiles of their distances to a nearest one differ by under this part.
constexpr double lattice_spread = 0.2;
/// Scattered spots lie in stacked sections if the nearest of all is this much closer than the nearest at their height.
constexpr double stacked_ratio = 0.3;

struct Estimate {
  SmallIndex slice;
  double length;
  Index spots;
};

/// NaN where a patch does not show one.
struct Spacing {
  double pitch;
  double section_gap;
};

bool is_lattice(std::vector<double> distances) {
  std::ranges::sort(distances);
  const std::size_t count = distances.size();
  return distances[3 * count / 4] - distances[count / 4] < lattice_spread * distances[count / 2];
}

constexpr double none = std::numeric_limits<double>::infinity();

/// The usual case, in which the heights need no looking at.
double measure_flat_patch(std::span<const Spot> patch) {
  std::vector<double> distances;
  for (Index i = 0; i < std::ssize(patch); i += divide_up(std::ssize(patch), measured_spots)) {
    if (!patch[i].placed()) continue;
    double nearest = none;
    for (const Spot& other : patch) {
      const double square =
          (other.x - patch[i].x) * (other.x - patch[i].x) + (other.y - patch[i].y) * (other.y - patch[i].y);
      if (square < nearest && square > 0) nearest = square;
    }
    if (nearest < none) distances.push_back(std::sqrt(nearest));
  }
  return median(distances);
}

Spacing measure_patch(std::span<const Spot> patch) {
  if (std::ranges::all_of(patch, [&](const Spot& spot) { return spot.z == patch[0].z; }))
    return {measure_flat_patch(patch), NAN};
  std::vector<double> distances;
  std::vector<double> level_distances;  // to a spot at the same height
  std::vector<double> gaps;
  for (Index i = 0; i < std::ssize(patch); i += divide_up(std::ssize(patch), measured_spots)) {
    if (!patch[i].placed()) continue;
    double nearest = none;
    double nearest_level = none;
    double gap = none;
    for (const Spot& other : patch) {
      const double dx = other.x - patch[i].x;
      const double dy = other.y - patch[i].y;
      const double dz = std::abs(double{other.z} - patch[i].z);
      const double square = dx * dx + dy * dy + dz * dz;
      if (!(square > 0)) continue;
      nearest = std::min(nearest, square);
      dz == 0 ? nearest_level = std::min(nearest_level, square) : gap = std::min(gap, dz);
    }
    if (nearest < none) distances.push_back(std::sqrt(nearest));
    if (nearest_level < none) level_distances.push_back(std::sqrt(nearest_level));
    if (gap < none) gaps.push_back(gap);
  }
  const double pitch = median(distances);
  if (gaps.empty() || 2 * level_distances.size() <= distances.size()) return {pitch, NAN};
  // One layer of cells may also have a few heights, from the microscope's planes.
  const double level_pitch = median(level_distances);
  const bool has_sections = is_lattice(level_distances) || pitch < stacked_ratio * level_pitch;
  return has_sections ? Spacing{level_pitch, median(gaps)} : Spacing{pitch, NAN};
}

std::vector<Estimate> estimate_by_block(const Curve& spots, double Spacing::*kind) {
  Parcels<Estimate> by_block(spots.layout.own_blocks());
  run_host_tasks({0, std::ssize(spots.own)}, spots.layout.block_rows(), [&](Range block) {
    const std::vector<Spot> some = spots.own.read(block);
    for (Index first = 0, last = 0; first < block.size(); first = last) {
      while (last < block.size() && some[last].slice == some[first].slice) ++last;
      const auto patch = std::span(some).subspan(first, last - first);
      if (const double length = measure_patch(patch).*kind; length > 0) {
        const Index placed = std::ranges::count_if(patch, &Spot::placed);
        by_block[block.begin / spots.layout.block_rows()].push_back({patch[0].slice, length, placed});
      }
    }
  });
  return join(std::move(by_block));
}

// Positive doubles rank as their bits do, so each median is found a few bits at a time, and no rank holds all
// estimates.
std::vector<double> median_by_slice(const Curve& spots, Index num_slices, double Spacing::*kind) {
  constexpr int digit_bits = 4;
  constexpr Index digits = 1 << digit_bits;
  const std::vector<Estimate> estimates = estimate_by_block(spots, kind);
  std::vector<Index> to_pass(num_slices);  // the spots that lie between the bits so far and the median
  for (const Estimate& estimate : estimates) to_pass[estimate.slice] += estimate.spots;
  spots.layout.comm().add_up(to_pass);
  for (Index& count : to_pass) count = divide_up(count, 2);
  std::vector<std::uint64_t> leading(num_slices);
  for (int shift = 64 - digit_bits; shift >= 0; shift -= digit_bits) {
    TableOf<Index> by_digit(num_slices, digits);
    for (const auto& [slice, length, count] : estimates) {
      const std::uint64_t bits = std::bit_cast<std::uint64_t>(length) >> shift;
      if (bits >> digit_bits == leading[slice]) by_digit(slice, static_cast<Index>(bits % digits)) += count;
    }
    spots.layout.comm().add_up(by_digit.values);
    for (Index s = 0; s < num_slices; ++s) {
      Index digit = 0;
      for (; by_digit(s, digit) < to_pass[s]; ++digit) to_pass[s] -= by_digit(s, digit);
      leading[s] = leading[s] << digit_bits | digit;
    }
  }
  std::vector<double> medians(num_slices);
  std::ranges::transform(leading, medians.begin(),
                         [](std::uint64_t bits) { return bits > 0 ? std::bit_cast<double>(bits) : NAN; });
  return medians;
}

}  // namespace

std::vector<double> slice_pitches(const Curve& spots, Index num_slices) {
  return median_by_slice(spots, num_slices, &Spacing::pitch);
}

SliceFrames slice_frames(const Curve& spots, Index num_slices) {
  std::vector<double> negated(3 * num_slices, -HUGE_VAL);
  for (const Spot& spot : spots.own) {
    if (!spot.placed()) continue;
    double* corner = &negated[3 * Index{spot.slice}];
    std::transform(corner, corner + 3, std::array<double, 3>{-spot.x, -spot.y, -spot.z}.begin(), corner,
                   std::ranges::max);
  }
  spots.layout.comm().maximise(negated);
  const std::vector<double> pitches = slice_pitches(spots, num_slices);
  const Index raised = std::ranges::count_if(spots.own, [](const Spot& spot) { return spot.z != 0; });
  const std::vector<double> gaps = spots.layout.comm().sum(raised) > 0
                                       ? median_by_slice(spots, num_slices, &Spacing::section_gap)
                                       : std::vector<double>(num_slices, NAN);
  SliceFrames frames;
  for (Index s = 0; s < num_slices; ++s)
    frames.push_back({{-negated[3 * s], -negated[3 * s + 1], -negated[3 * s + 2]}, pitches[s], gaps[s]});
  return frames;
}

std::vector<Spot> in_pitches(const Shared<Spot>& spots, Index num_slices) {
  const SliceFrames frames = slice_frames(spots, num_slices);
  return transformed(spots.own, [&](const Spot& spot) {
    const auto [x, y, z] = frames[spot.slice].place(spot.x, spot.y, spot.z);
    return Spot{spot.input_row, x, y, spot.slice, z < 1e30 ? static_cast<Real>(z) : 0};
  });
}

}  // namespace spotwise

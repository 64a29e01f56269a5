#include <algorithm>
#include <bit>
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
  return join(std::move(by_block));
}

}  // namespace

// Positive doubles rank as their bits do, so each median is found a few bits at a time, and no rank holds all
// estimates.
std::vector<double> slice_pitches(const Shared<Spot>& spots, Index num_slices) {
  constexpr int digit_bits = 4;
  constexpr Index digits = 1 << digit_bits;
  const std::vector<Estimate> estimates = estimate_by_block(spots);
  std::vector<Index> to_pass(num_slices);  // the spots that lie between the bits so far and the median
  for (const Estimate& estimate : estimates) to_pass[estimate.slice] += estimate.spots;
  spots.layout.comm().add_up(to_pass);
  for (Index& count : to_pass) count = divide_up(count, 2);
  std::vector<std::uint64_t> leading(num_slices);
  for (int shift = 64 - digit_bits; shift >= 0; shift -= digit_bits) {
    TableOf<Index> by_digit(num_slices, digits);
    for (const auto& [slice, pitch, count] : estimates) {
      const std::uint64_t bits = std::bit_cast<std::uint64_t>(pitch) >> shift;
      if (bits >> digit_bits == leading[slice]) by_digit(slice, static_cast<Index>(bits % digits)) += count;
    }
    spots.layout.comm().add_up(by_digit.values);
    for (Index s = 0; s < num_slices; ++s) {
      Index digit = 0;
      for (; by_digit(s, digit) < to_pass[s]; ++digit) to_pass[s] -= by_digit(s, digit);
      leading[s] = leading[s] << digit_bits | digit;
    }
  }
  std::vector<double> pitches(num_slices);
  std::ranges::transform(leading, pitches.begin(),
                         [](std::uint64_t bits) { return bits > 0 ? std::bit_cast<double>(bits) : NAN; });
  return pitches;
}

}  // namespace spotwise

#include "methods/graph/curve_order.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <tuple>
#include <utility>

#include "base/host_arrays.hpp"
#include "base/host_tasks.hpp"

namespace spotwise {
namespace {

constexpr Index task_spots = 1 << 14;

/// What is sorted in a spot's place, being half its size.
struct Key {
  std::uint64_t distance = 0;
  SmallIndex slice = 0;
  SmallIndex row = 0;

  bool operator<(const Key& other) const {
    return std::tie(slice, distance, row) < std::tie(other.slice, other.distance, other.row);
  }
};

/// Entry [turn][x][y], for four bits each of x and y, holds eight bits of distance and, above them, the next turn.
/// Bit 0 of a turn says that the axes are swapped, and bit 1 that both are mirrored.
constexpr auto hilbert_steps = [] {
  std::array<std::uint16_t, 1024> steps{};
  for (unsigned entry = 0; entry < steps.size(); ++entry) {
    unsigned turn = entry >> 8;
    unsigned distance = 0;
    for (int bit = 3; bit >= 0; --bit) {
      unsigned right = (entry >> (4 + bit) ^ turn >> 1) & 1;
      unsigned up = (entry >> bit ^ turn >> 1) & 1;
      if ((turn & 1) != 0) std::swap(right, up);
      distance = distance << 2 | (3 * right ^ up);
      if (up == 0) turn ^= 1 | right << 1;
    }
    steps[entry] = static_cast<std::uint16_t>(turn << 8 | distance);
  }
  return steps;
}();

/// The place on a curve through the slice's box, of which `box` has -x, -y and -z of one corner and then the other
/// corner. The curve is Hilbert's in a flat slice, and Morton's in a thick one.
std::uint64_t distance_along(const double* box, const Spot& spot) {
  const double side = std::max({box[0] + box[3], box[1] + box[4], box[2] + box[5], std::numeric_limits<double>::min()});
  const auto cell = [&](double offset) { return static_cast<std::uint32_t>(offset / side * 0xffffffff); };
  const std::array cells{cell(spot.x + box[0]), cell(spot.y + box[1]), cell(spot.z + box[2])};
  if (box[2] + box[5] == 0) return hilbert_distance(cells[0], cells[1]);
  std::uint64_t distance = 0;
  for (int bit = 31; bit > 10; --bit) {
    for (const int axis : {2, 1, 0}) distance = distance << 1 | (cells[axis] >> bit & 1);
  }
  return distance;
}

std::vector<double> find_boxes(const Communicator& comm, const SpotList& spots, Index num_slices) {
  std::vector<double> boxes(6 * num_slices, -std::numeric_limits<double>::infinity());
  for (const Spot& spot : spots) {
    if (!spot.placed()) continue;
    const std::array<double, 6> extremes{-spot.x, -spot.y, -spot.z, spot.x, spot.y, spot.z};
    double* box = &boxes[6 * Index{spot.slice}];
    for (int i = 0; i < 6; ++i) box[i] = std::max(box[i], extremes[i]);
  }
  comm.maximise(boxes);
  return boxes;
}

Key key_of(const std::vector<double>& boxes, const Spot& spot, Index row) {
  return {spot.placed() ? distance_along(&boxes[6 * Index{spot.slice}], spot) : UINT64_MAX, spot.slice,
          static_cast<SmallIndex>(row)};
}

void sort_on_threads(std::vector<Key>& spots) {
  std::vector<std::span<Key>> parts{spots};
  while (std::ssize(parts) < host_threads()) {
    std::vector<std::span<Key>> halves(2 * parts.size());
    run_host_tasks(std::ssize(parts), [&](Index i) {
      const Index half = std::ssize(parts[i]) / 2;
      std::nth_element(parts[i].begin(), parts[i].begin() + half, parts[i].end());
      halves[2 * i] = parts[i].first(half);
      halves[2 * i + 1] = parts[i].subspan(half);
    });
    parts = halves;
  }
  run_host_tasks(std::ssize(parts), [&](Index i) { std::sort(parts[i].begin(), parts[i].end()); });
}

SpotList sort_spots(const std::vector<double>& boxes, const SpotList& spots) {
  std::vector<Key> keys(spots.size());
  run_host_tasks({0, std::ssize(spots)}, task_spots, [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i) keys[i] = key_of(boxes, spots[i], i);
  });
  sort_on_threads(keys);
  for (auto first = keys.begin(), last = first; first != keys.end(); first = last) {
    while (last != keys.end() && last->distance == first->distance && last->slice == first->slice) ++last;
    if (last - first > 1) std::ranges::sort(first, last, {}, [&](const Key& key) { return spots[key.row].input_row; });
  }
  SpotList sorted;
  sorted.append(spots.size(), [&](Index i) { return spots[keys[i].row]; });
  return sorted;
}

/// The spots at which each rank's range of the order starts, from a sample. They affect only the balance of the sort.
std::vector<Key> choose_splitters(const Communicator& comm, Index ranks, const std::vector<double>& boxes,
                                  const SpotList& spots) {
  // Odd, so that they do not line up along a column of a grid.
  const Index samples_per_rank = std::clamp<Index>(8192 / ranks, 30, 250) | 1;
  std::vector<Key> sample;
  const Index count = std::min(samples_per_rank, std::ssize(spots));
  sample.reserve(count);
  for (Index i = 0; i < count; ++i) {
    const Spot& spot = spots[even_part(std::ssize(spots), count, i).begin];
    sample.push_back(key_of(boxes, spot, spot.input_row));
  }
  sample = comm.gather(sample);
  std::sort(sample.begin(), sample.end());
  std::vector<Key> splitters;
  for (int r = 1; r < ranks && !sample.empty(); ++r) {
    splitters.push_back(sample[even_part(std::ssize(sample), ranks, r).begin]);
  }
  comm.broadcast(splitters);
  return splitters;
}

/// As share_evenly(), which would unpack them all. Only the ends of a rank's run move.
Curve even_out(const Communicator& comm, Range owners, const SpotList& sorted) {
  Curve curve{{comm, owners, comm.sum(sorted.size())}, {}};
  const Index first = comm.sum_before(sorted.size());
  const auto held_of = [&](int rank) {
    const auto [begin, end] = curve.layout.rows_of(rank);
    return Range{std::clamp<Index>(begin - first, 0, sorted.size()), std::clamp<Index>(end - first, 0, sorted.size())};
  };
  Parcels<Spot> parcels(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank != comm.rank() && held_of(rank).size() > 0) parcels[rank] = sorted.read(held_of(rank));
  }
  parcels = comm.exchange(std::move(parcels));
  const Range kept = held_of(comm.rank());
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (!parcels[rank].empty()) curve.own.append(parcels[rank]);
    if (rank == comm.rank()) curve.own.append(kept.size(), [&](Index i) { return sorted[kept.begin + i]; });
  }
  return curve;
}

}  // namespace

std::uint64_t hilbert_distance(std::uint32_t x, std::uint32_t y) {
  std::uint64_t distance = 0;
  unsigned step = 0;
  for (int shift = 28; shift >= 0; shift -= 4) {
    step = hilbert_steps[(step & 0x300) | (x >> shift & 15) << 4 | (y >> shift & 15)];
    distance = distance << 8 | (step & 0xff);
  }
  return distance;
}

Curve order_along_curve(const Communicator& comm, Range owners, const SpotList& spots, Index num_slices) {
  const std::vector<double> boxes = find_boxes(comm, spots, num_slices);
  if (comm.size() == 1) return {{comm, owners, spots.size()}, sort_spots(boxes, spots)};
  const std::vector<Key> splitters = choose_splitters(comm, owners.size(), boxes, spots);
  const auto owner = [&](const Spot& spot) {
    const Key key = key_of(boxes, spot, spot.input_row);
    return owners.begin + (std::upper_bound(splitters.begin(), splitters.end(), key) - splitters.begin());
  };
  constexpr Index routed_spots = 1 << 20;
  std::array pieces{static_cast<double>(divide_up(spots.size(), routed_spots))};
  comm.maximise(pieces);
  SpotList arrived;
  for (Index n = 0; n < static_cast<Index>(pieces[0]); ++n) {
    const Range piece{std::min(n * routed_spots, spots.size()), std::min((n + 1) * routed_spots, spots.size())};
    arrived.append(comm.route(spots.read(piece), owner));
  }
  return even_out(comm, owners, sort_spots(boxes, arrived));
}

}  // namespace spotwise

#pragma once
#include <array>
#include <optional>

#include "data/spot_list.hpp"

// Spots that lie on a square grid are bins, and are drawn as an image.
namespace spotwise {

struct Bin {
  SmallIndex column = 0;
  SmallIndex row = 0;
};

/// A slice's square grid, which may be turned against the positions' axes. It just holds all of the slice's bins.
struct Lattice {
  static constexpr Index longest_side = Index{1} << 21;

  std::array<double, 2> origin{};  ///< The position of the middle of bin (0, 0).
  std::array<double, 2> across{};  ///< From one column to the next.
  std::array<double, 2> down{};    ///< From one row to the next.
  Index columns = 0;
  Index rows = 0;
  std::vector<Bin> bins;  ///< Of this rank's spots.
};

/// `slices` has each slice's placed spots, as places in this rank's `spots`. A slice has a lattice if it has 2,000
/// spots or more, and nearly all of them lie near the points of one, however many points have none. Collective.
[[nodiscard]] std::vector<std::optional<Lattice>> find_lattices(const Communicator& comm, const SpotList& spots,
                                                                const std::vector<std::span<const SmallIndex>>& slices);

}  // namespace spotwise

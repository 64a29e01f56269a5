#pragma once
#include "app/report/channels.hpp"

// A tissue with too many spots to draw each is drawn in squares.
namespace spotwise {

/// In the positions' units, or in columns and rows if the slice has a lattice.
struct MapGrid {
  double left = 0;
  double top = 0;
  double side = 0;
  Index columns = 0;
  Index rows = 0;

  [[nodiscard]] Index square_of(double x, double y) const {
    return std::min(static_cast<Index>((y - top) / side), rows - 1) * columns +
           std::min(static_cast<Index>((x - left) / side), columns - 1);
  }
};

/// A run of a grid's squares, each with the sums of its spots' channels and then their number, in fixed point.
struct MapSquares {
  MapGrid grid;
  Index first = 0;
  TableOf<Index> sums;

  /// A spot's `values` of the channels. Kinds cannot be summed, so a square has those of its last input row.
  void add(Index square, Index input_row, const Channels& channels, const Real* values);
};

/// Of about `affordable` squares at most. `box` is -left, -top, right and bottom.
MapGrid lay_grid(std::span<const double> box, double pitch, double affordable);

/// The means over all ranks' spots, on the root. Collective.
Json describe_squares(const Communicator& comm, const Channels& channels, MapSquares own);

}  // namespace spotwise

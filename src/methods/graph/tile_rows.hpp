#pragma once
#include "base/parallel/row_shuffle.hpp"
#include "base/views.hpp"
#include "methods/graph/tiles.hpp"

// Moves a tile's rows between the stores and the kernels.
namespace spotwise {

/// Fills `rows`, which must have no gaps between them. Collective.
void load_tile(const Tiling& tiles, const Tile& tile, RowStore& on_curve, const Matrix& rows);

/// Sets `piece` to the `listed` rows.
Table& copy_out(const Matrix& rows, std::span<const SmallIndex> listed, Table& piece);

/// Sends each row of the tile's core to its spot's input row. Collective.
void send_core(const Tile& tile, const Matrix& rows, RowShuffle& to_input);

}  // namespace spotwise

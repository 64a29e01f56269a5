#include "methods/graph/tile_rows.hpp"

#include "base/changed_table.hpp"
#include "base/parallel/push_rows.hpp"

namespace spotwise {

void load_tile(const Tiling& tiles, const Tile& tile, RowStore& on_curve, const Matrix& rows) {
  HostWindow<Real> window;
  tiles.load(tile, on_curve, window.open(rows.data(), num_rows(rows) * num_columns(rows)));
  window.write_back();
}

Table& copy_out(const Matrix& rows, std::span<const SmallIndex> listed, Table& piece) {
  std::vector<RowMove> moves(listed.size());
  for (Index i = 0; i < std::ssize(moves); ++i) moves[i] = {listed[i], i};
  const ChangedTable target(reshape(piece, std::ssize(listed), num_columns(rows)));
  copy_rows(rows, to_device("spotwise::graph::listed_rows", moves), target.matrix());
  return piece;
}

void send_core(const Tile& tile, const Matrix& rows, RowShuffle& to_input) {
  Table piece;
  std::vector<SmallIndex> places;
  tile.for_each_core_piece(piece_rows(num_columns(rows)), [&](std::span<const SmallIndex> listed) {
    places.clear();
    for (const SmallIndex row : listed) places.push_back(static_cast<SmallIndex>(tile.spots.own[row].input_row));
    to_input.send(copy_out(rows, listed, piece).values.data(), places);
  });
}

}  // namespace spotwise

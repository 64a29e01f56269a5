#pragma once
#include "base/row_store.hpp"
#include "methods/graph/spatial_edges.hpp"

// Work on spots' neighbourhoods takes a large tissue a tile at a time. A tile has a run of each rank's part of the
// curve, and around that a margin of all the spots that those depend on. The ranks share it as they would a small
// tissue. Its spots keep their order and their slices' frames, so its core gets the very numbers that the whole tissue
// would.
namespace spotwise {

struct Tile {
  Index number;
  bool is_whole;  ///< It is the only one.
  Shared<Spot> spots;
  std::vector<SmallIndex> core;  ///< This rank's rows that are not of the margin, ascending.

  /// Visits the core in pieces, as often on every rank.
  template <class Visit>
  void for_each_core_piece(Index length, const Visit& visit) const {
    for_each_piece({0, spots.layout.most_rows()}, length, [&](Range piece) {
      const Index first = std::min(piece.begin, std::ssize(core));
      visit(std::span(core).subspan(first, std::min(piece.end, std::ssize(core)) - first));
    });
  }
};

/// Every member is collective.
class Tiling {
 public:
  /// The `curve` must outlive it. A rank has at most `core_rows` of a core, and the margin is `reach` pitches wide.
  Tiling(const Curve& curve, const SliceFrames& frames, Index core_rows, double reach);

  [[nodiscard]] Index size() const { return std::ssize(members_); }
  [[nodiscard]] Tile cut(Index number) const;
  /// Sets `values` to this rank's rows of a tile, from a table in the curve's order. Tiles must come in order, as that
  /// gives up the rows that no later one has.
  void load(const Tile& tile, RowStore& on_curve, Real* values) const;

 private:
  const Curve& curve_;
  std::vector<std::vector<Range>> members_;  ///< Each tile's runs of this rank's part of the curve.
};

}  // namespace spotwise

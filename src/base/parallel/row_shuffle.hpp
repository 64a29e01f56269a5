#pragma once
#include "base/row_store.hpp"

namespace spotwise {

/// Puts the rows of a distributed table in another order, in little memory. Each row joins the others of its piece as
/// it arrives, and a piece is sorted when it is read. Every row must be sent exactly once before any is read.
class RowShuffle {
 public:
  /// The pieces are those of for_each_own_piece(), and at most 65,536 rows long.
  RowShuffle(const Layout& layout, Index columns, Index piece_rows, const Workspace& space);

  /// Row i goes to the global row places[i]. Collective.
  void send(const Real* rows, std::span<const SmallIndex> places);

  /// Gives one of those pieces. Taking them all in order frees their room on the way.
  Table& take(Range rows, Table& piece);
  /// Collective.
  [[nodiscard]] RowStore take_all() &&;

 private:
  struct Piece {
    Index written = 0;  ///< The row after its last one in the store.
    std::vector<Real> waiting;
  };

  /// `row(i)` gives a place and its values. Other ranks' are passed over.
  template <class Row>
  void keep(Index count, const Row& row);
  void flush(Piece& piece);
  void sort(Range rows, Table& piece);

  Layout layout_;
  Index piece_rows_;
  Index first_piece_;
  RowStore store_;
  std::vector<std::uint16_t> places_;  ///< Of each row of the store, within its piece.
  std::vector<Piece> pieces_;
  Table arrived_;
};

}  // namespace spotwise

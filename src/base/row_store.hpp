#pragma once
#include <bit>

#include "base/parallel/layout.hpp"
#include "base/stash.hpp"

// A table with a row for each spot is never held whole. It is set aside, and worked on a piece or a tile at a time.
namespace spotwise {

/// How much room a rank takes for that.
struct Workspace {
  std::shared_ptr<Stash> stash = std::make_shared<Stash>();
  Index tile_bytes = Index{1} << 27;  ///< Of one table of a tile's spots × types. A few are held at once.

  [[nodiscard]] Index tile_rows(Index types) const {
    return std::max(default_block_rows, tile_bytes / types / Index{sizeof(Real)});
  }
  /// What the stash may hold in memory.
  [[nodiscard]] Index held_bytes() const { return 2 * tile_bytes; }
};

/// A piece of a few such tables fits a processor's last cache.
[[nodiscard]] inline Index piece_rows(Index types) {
  return std::clamp(static_cast<Index>(std::bit_floor((std::uint64_t{3} << 19) / types)), Index{1024}, Index{1} << 15);
}

/// Visits this rank's rows, numbered from zero, in pieces that end where the global numbers are multiples of `length`.
/// All ranks make as many visits, so some pieces are empty.
template <class Visit>
void for_each_own_piece(const Layout& layout, Index length, const Visit& visit) {
  const Index skipped = layout.own().begin % length;
  const auto within = [&](Index row) { return std::clamp<Index>(row - skipped, 0, layout.own_rows()); };
  const bool aligned = layout.owners().size() == 1 || layout.total_rows() <= length;
  for (Index n = 0; n < divide_up(layout.most_rows(), length) + (aligned ? 0 : 1); ++n)
    visit(Range{within(n * length), within((n + 1) * length)});
}

/// Its values are then not set. It keeps its memory, so one table can serve piece after piece.
inline Table& reshape(Table& table, Index rows, Index columns) {
  table.values.resize((table.rows = rows) * (table.columns = columns));
  return table;
}

/// A rank's rows of a table.
class RowStore {
 public:
  RowStore() = default;
  RowStore(Index rows, Index columns, const Workspace& space);
  /// Only to be read. The table must outlive it.
  explicit RowStore(const Table& lent) : rows_(lent.rows), columns_(lent.columns), lent_(&lent) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }

  void write(Range rows, const Real* values);
  void read(Range rows, Real* values) const;
  Table& read(Range rows, Table& piece) const;
  /// The `listed` rows, which must ascend.
  [[nodiscard]] Table select(std::span<const Index> listed) const;
  [[nodiscard]] Table load() const;
  /// Those will not be read again.
  void release(Range rows);
  void release_before(Index row);

 private:
  [[nodiscard]] Index bytes_of(Index rows) const { return rows * columns_ * Index{sizeof(Real)}; }

  Index rows_ = 0;
  Index columns_ = 0;
  StashedBytes bytes_;
  const Table* lent_ = nullptr;
  Index released_ = 0;  ///< Bytes.
};

}  // namespace spotwise

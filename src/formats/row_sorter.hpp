#pragma once
#include <cstdint>
#include <memory>

#include "data/count_matrix.hpp"

namespace spotwise {

/// Takes a matrix's entries in any order and gives them back by rows, in bounded memory. They are packed into buckets
/// of rows, at 2 to 3 bytes for a small count, which go to a nameless file in the system's temporary folder.
class RowSorter {
 public:
  /// Keeps the rows of `share`, and at most `held_bytes` of them in memory; zero chooses that by the share's size.
  explicit RowSorter(Range share, Index held_bytes = 0);

  /// The column must not be negative.
  void add(Index row, SmallIndex column, Real value) {
    if (share_.contains(row) && value != 0) pack(row - share_.begin, column, value);
  }

  /// Readers of all that the sorters were given, which must have one share.
  [[nodiscard]] static std::vector<RowReader> readers(std::vector<RowSorter> sorters, Index count);

 private:
  struct Extent {
    Index offset;
    Index bytes;
  };
  struct Bucket {
    std::vector<std::uint8_t> held;  ///< Up to `size`.
    std::size_t size = 0;
    SmallIndex column = 0;  ///< Of the last entry.
    std::vector<Extent> spilled;
  };
  class Reader;

  void pack(Index row, SmallIndex column, Real value);
  void spill();

  Range share_;
  Index limit_;
  Index held_ = 0;
  std::vector<Bucket> buckets_;
};

}  // namespace spotwise

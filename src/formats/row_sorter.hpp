#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "base/unnamed_file.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// A temporary file for any number of sorters and threads. It is made at its first use.
class SpillFile {
 public:
  /// Returns where they start.
  Index append(const std::vector<std::uint8_t>& bytes);
  void read(Index offset, Index bytes, std::uint8_t* out) const;

 private:
  std::mutex making_;
  std::unique_ptr<UnnamedFile> file_;
  std::atomic<Index> size_ = 0;
};

/// What becomes of entries of one row and column. Adding them bounds a reader's memory however many there are, but
/// takes valid columns.
enum class Repeats : std::uint8_t { kept, added };

/// Takes a matrix's entries in any order and gives them back by rows, in bounded memory. They are packed into buckets
/// of rows, at 2 to 3 bytes for a small count, which go to a SpillFile.
class RowSorter {
 public:
  /// Keeps the rows of `share`, and at most `held_bytes` of them in memory; zero chooses that by the rows in use.
  RowSorter(Range share, std::shared_ptr<SpillFile> file, Index held_bytes = 0);

  /// The column must not be negative.
  void add(Index row, SmallIndex column, Real value) {
    if (share_.contains(row) && value != 0) pack(row - share_.begin, column, value);
  }

  /// Readers of all that the sorters were given, which must have one share.
  [[nodiscard]] static std::vector<RowReader> readers(std::vector<RowSorter> sorters, Index count,
                                                      Repeats repeats = Repeats::kept);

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
  std::shared_ptr<SpillFile> file_;
  bool chooses_limit_;
  Index limit_;
  Index held_ = 0;
  std::vector<Bucket> buckets_;  ///< Up to the last that has an entry.
};

/// The `readers` of a matrix whose entries `fill` gives to one sorter, anew for each share.
[[nodiscard]] decltype(CountMatrix::readers) sorted_readers(std::shared_ptr<SpillFile> file,
                                                            std::function<void(Range share, RowSorter&)> fill,
                                                            Repeats repeats = Repeats::kept);

}  // namespace spotwise

#pragma once
#include <set>
#include <span>
#include <vector>

#include "base/host_arrays.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// Where each of a file's genes goes. Several may go to one column, where they are added.
struct GeneMap {
  static constexpr SmallIndex counted = -1;  ///< Only added to the row's total.
  static constexpr SmallIndex ignored = -2;

  std::vector<SmallIndex> columns;
  Index num_columns = 0;

  /// Makes column chosen[j] into column j, and only counts the others. A negative one stays empty.
  [[nodiscard]] GeneMap narrowed(std::span<const SmallIndex> chosen) const;
};

struct Counts {
  SparseRows rows;
  std::vector<Real> totals;  ///< Over the genes that are kept or counted.

  void clear() {
    rows.clear();
    totals.clear();
  }
};

/// About how many rows have so many entries, and at least one.
[[nodiscard]] Index rows_holding(const CountMatrix& matrix, double entries);
/// Entries enough for most choices of so many rows. Room that stays unused takes no memory, where growing would copy.
[[nodiscard]] Index room_for(const CountMatrix& matrix, Index rows);

/// Reads rows of one rank's share of a matrix on all its threads, and gives them in a form that is the same however
/// they were stored.
class CountReader {
 public:
  /// It reads nothing yet.
  CountReader(CountMatrix matrix, Range share) : matrix_(std::move(matrix)), share_(share) {}

  /// Appends `rows`, which must ascend, to `out`.
  /// @throws InputError on a value that is negative or not finite, in any gene.
  void read(std::span<const Index> rows, const GeneMap& genes, Counts& out);
  /// Frees the buffers and closes the file, for a reader that must wait while others work.
  void rest() { workers_.clear(); }
  /// The rows read so far that had an absurd count.
  [[nodiscard]] const std::set<Index>& mended_rows() const { return mended_rows_; }

 private:
  struct Worker {
    RowReader read;
    SparseRows stored;
    Counts cleaned;  ///< Its columns and values only grow, and so run on past the last row.
    std::vector<Index> mended_rows;
  };

  void read_piece(std::span<const Index> rows, const GeneMap& genes, Counts& out);
  void drop_absurd_counts(Range rows, const GeneMap& genes, Worker& worker) const;
  void clean(Range rows, const GeneMap& genes, Worker& worker) const;
  [[noreturn]] void refuse_values(Range rows, const SparseRows& stored) const;

  CountMatrix matrix_;
  Range share_;
  std::vector<RowReader> unused_readers_;
  std::vector<Worker> workers_;
  std::set<Index> mended_rows_;
};

}  // namespace spotwise

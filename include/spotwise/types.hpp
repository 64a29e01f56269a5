#pragma once
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

// The numbers, arrays and errors that the other headers speak in.
namespace spotwise {

using Real = float;               ///< Counts, fractions and weights. Long sums are taken in double.
using Index = std::int64_t;       ///< Global spot numbers, sizes and offsets.
using SmallIndex = std::int32_t;  ///< Stored genes, types, slices and a rank's own nodes.

/// The indices [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
  [[nodiscard]] constexpr bool contains(Index i) const { return begin <= i && i < end; }
};

/// A dense row-major matrix in host memory.
template <class T>
struct TableOf {
  Index rows = 0;
  Index columns = 0;
  std::vector<T> values;

  TableOf() = default;
  TableOf(Index num_rows, Index num_columns, std::type_identity_t<T> value = 0)
      : rows(num_rows), columns(num_columns), values(num_rows * num_columns, value) {}

  T& operator()(Index i, Index j) { return values[i * columns + j]; }
  T operator()(Index i, Index j) const { return values[i * columns + j]; }
  [[nodiscard]] std::span<const T> row(Index i) const { return std::span(values).subspan(i * columns, columns); }
};

using Table = TableOf<Real>;
using DoubleTable = TableOf<double>;

/// Compressed sparse rows in host memory. Unless stated, a row's columns ascend and none of its values is zero.
struct SparseRows {
  Index num_columns = 0;
  std::vector<Index> offsets{0};  ///< Row i owns entries [offsets[i], offsets[i + 1]).
  std::vector<SmallIndex> columns;
  std::vector<Real> values;

  SparseRows() = default;
  explicit SparseRows(Index width) : num_columns(width) {}

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Range entries(Index row) const { return {offsets[row], offsets[row + 1]}; }

  /// Adds an entry to the row being built, which end_row() closes.
  void add(Index column, Real value) {
    columns.push_back(static_cast<SmallIndex>(column));
    values.push_back(value);
  }
  void end_row() { offsets.push_back(std::ssize(columns)); }

  void append(const SparseRows& source, Range source_rows);
  void append(const SparseRows& source) { append(source, {0, source.rows()}); }
  void reserve(Index entries);
  /// Removes the rows and keeps the memory.
  void clear();
};

/// Text with few distinct values: item i is levels[codes[i]]. A missing value is the empty text.
struct Factor {
  std::vector<std::string> levels;
  std::vector<SmallIndex> codes;
};

/// Where the types' profiles come from. With the last two, they are learned from the tissue itself.
enum class TypeOrigin : std::uint8_t { cells, profiles, markers, number };

[[nodiscard]] constexpr bool is_tissue_itself(TypeOrigin origin) { return origin >= TypeOrigin::markers; }

/// A fault in the user's data or options, for which the command's exit status is 2. Any other exception gives 1.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller asked for the work to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

}  // namespace spotwise

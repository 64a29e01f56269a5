#include "data/count_matrix.hpp"

#include <limits>

#include "base/error.hpp"

namespace spotwise {

void check_shape(const CountMatrix& matrix) {
  constexpr Index most_rows = std::numeric_limits<SmallIndex>::max();
  constexpr Index most_columns = 10'000'000;
  if (matrix.rows < 1 || matrix.columns < 1)
    refuse("{} is empty: {} rows by {} genes", matrix.where, matrix.rows, matrix.columns);
  if (matrix.rows > most_rows || matrix.columns > most_columns) {
    refuse("{} has {} rows by {} genes; the limit is {} by {}", matrix.where, matrix.rows, matrix.columns, most_rows,
           most_columns);
  }
}

CountMatrix select_rows(CountMatrix matrix, std::shared_ptr<const std::vector<Index>> rows) {
  matrix.rows = std::ssize(*rows);
  matrix.readers = [all = std::move(matrix.readers), rows = std::move(rows)](Range share, Index count) {
    std::vector<RowReader> readers = all({(*rows)[share.begin], (*rows)[share.end - 1] + 1}, count);
    for (RowReader& reader : readers) {
      reader = [read = std::move(reader), rows, one = SparseRows()](Range wanted, SparseRows& out) mutable {
        out.clear();
        for (Index i = wanted.begin; i < wanted.end; ++i) {
          read({(*rows)[i], (*rows)[i] + 1}, one);
          out.append(one);
        }
      };
    }
    return readers;
  };
  return matrix;
}

}  // namespace spotwise

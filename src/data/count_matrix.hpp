#pragma once
#include <cmath>
#include <functional>
#include <memory>
#include <string>

#include "base/host_arrays.hpp"

namespace spotwise {

/// Gives `rows` as the file has them: columns in any order, repeated or out of range, and zeros.
using RowReader = std::function<void(Range rows, SparseRows& out)>;

/// A matrix of cells or spots × genes in a file, in any layout.
struct CountMatrix {
  std::string where;  ///< The file and the part of it, for messages.
  std::string name;   ///< That part alone.
  Index rows = 0;
  Index columns = 0;
  double entries = 0;  ///< That are not zero; for a dense matrix, an estimate.
  /// About a million of those, from all over the matrix if it can be read at any place.
  std::function<std::vector<Real>()> probe;
  /// Readers of the rows in a share, which threads may use at the same time, one each. A matrix that is not stored by
  /// rows is read whole now, and that share of it is sorted into a temporary file. A reader holds no open file
  /// and no buffer until its first use.
  std::function<std::vector<RowReader>(Range share, Index count)> readers;
  /// A value above this that also outweighs the rest of its row is an error in the file, and is left out.
  Real absurd_count = HUGE_VALF;
};

/// @throws InputError if it is empty or past the limits.
void check_shape(const CountMatrix& matrix);

/// Only the listed rows, which must ascend.
[[nodiscard]] CountMatrix select_rows(CountMatrix matrix, std::shared_ptr<const std::vector<Index>> rows);

}  // namespace spotwise

#pragma once
#include <functional>
#include <memory>

#include "spotwise/core/host_arrays.hpp"
#include "spotwise/io/hdf5.hpp"

namespace spotwise {

/// Gives `rows` as the file has them: columns in any order, repeated or out of range, and zeros.
using RowReader = std::function<void(Range rows, SparseRows& out)>;

/// A matrix in an h5ad file: dense, or compressed by rows or by columns.
class StoredMatrix {
 public:
  explicit StoredMatrix(Hdf5Node node);

  [[nodiscard]] const Hdf5Node& node() const { return node_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }

  /// How many of its values are not zero; for a dense matrix, an estimate.
  [[nodiscard]] double entries() const;
  /// Whether readers() loads the whole share.
  [[nodiscard]] bool is_loaded() const { return storage_ == Storage::by_columns; }

  /// About a million of its values, from all over it.
  [[nodiscard]] std::vector<Real> probe() const;

  /// Readers of the rows in `share`, which threads may use at the same time, one each. A matrix stored by columns has
  /// no cheap rows, so that share of it is loaded now.
  [[nodiscard]] std::vector<RowReader> readers(Range share, Index count) const;

 private:
  enum class Storage { dense, by_rows, by_columns };

  [[nodiscard]] std::vector<Index> read_offsets(Range lines) const;
  [[nodiscard]] SparseRows transpose_share(Range share) const;

  Hdf5Node node_;
  Storage storage_ = Storage::dense;
  Index rows_ = 0;
  Index columns_ = 0;
};

}  // namespace spotwise

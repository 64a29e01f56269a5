#pragma once
#include <span>
#include <string>
#include <vector>

#include "base/host_arrays.hpp"

namespace spotwise {

/// The reference: each type's means over all its cells, and a bounded number of the cells.
struct Cells {
  std::vector<std::string> types;   ///< In the order in which the reference first has them.
  std::vector<Real> type_totals;    ///< How many cells each type has.
  std::vector<Real> mean_depths;    ///< Each type's mean counts a cell.
  Table mean_shares;                ///< Types × genes: the mean share of a cell's counts.
  SparseRows counts;                ///< The kept cells × genes, type by type.
  std::vector<Index> type_offsets;  ///< Type k has the rows [type_offsets[k], type_offsets[k + 1]), at least one.
  std::vector<bool> unmeasured{};   ///< Genes that the batches of some type lack. Empty if there are none.

  [[nodiscard]] Index num_types() const { return std::ssize(types); }
  [[nodiscard]] Range of_type(Index k) const { return {type_offsets[k], type_offsets[k + 1]}; }
};

/// Keeps the listed genes, and the cells that have counts in them. A type with no such cell keeps an empty one.
/// A rank that has only the means gets no offsets.
[[nodiscard]] Cells keep_genes(const Cells& cells, std::span<const SmallIndex> genes);

/// Likewise for the means alone.
[[nodiscard]] Cells keep_means(const Cells& cells, std::span<const SmallIndex> genes);

}  // namespace spotwise

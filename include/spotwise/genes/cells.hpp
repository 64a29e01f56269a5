#pragma once
#include <span>
#include <string>
#include <vector>

#include "spotwise/core/host_arrays.hpp"

namespace spotwise {

/// The reference's cells: a bounded number of each type, the same on every rank.
struct Cells {
  std::vector<std::string> types;   ///< Sorted by bytes.
  SparseRows counts;                ///< Cells × genes, type by type.
  std::vector<Index> type_offsets;  ///< Type k has the rows [type_offsets[k], type_offsets[k + 1]), at least one.
  std::vector<Real> type_totals;    ///< How many cells each type had before the cap.

  [[nodiscard]] Index num_types() const { return std::ssize(types); }
  [[nodiscard]] Range of_type(Index k) const { return {type_offsets[k], type_offsets[k + 1]}; }
};

/// Keeps the listed genes, and the cells that have counts in them. A type with no such cell keeps an empty one.
[[nodiscard]] Cells keep_genes(const Cells& cells, std::span<const SmallIndex> genes);

}  // namespace spotwise

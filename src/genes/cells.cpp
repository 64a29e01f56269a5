#include "spotwise/genes/cells.hpp"

namespace spotwise {

Cells keep_genes(const Cells& cells, std::span<const SmallIndex> genes) {
  const SparseRows narrowed = select_columns(cells.counts, genes);
  std::vector<Index> kept;
  std::vector<Index> type_offsets{0};
  for (Index k = 0; k < cells.num_types(); ++k) {
    for (const Index cell : indices_of(cells.of_type(k))) {
      if (narrowed.entries(cell).size() > 0) kept.push_back(cell);
    }
    if (std::ssize(kept) == type_offsets.back()) kept.push_back(cells.of_type(k).begin);
    type_offsets.push_back(std::ssize(kept));
  }
  return {cells.types, select_rows(narrowed, kept), type_offsets, cells.type_totals};
}

}  // namespace spotwise

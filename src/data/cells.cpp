#include "data/cells.hpp"

namespace spotwise {

Cells keep_means(const Cells& cells, std::span<const SmallIndex> genes) {
  Table shares(cells.num_types(), std::ssize(genes));
  std::vector<Real> depths = cells.mean_depths;
  for (Index k = 0; k < shares.rows; ++k) {
    double kept_share = 0;
    for (const SmallIndex g : genes) kept_share += cells.mean_shares(k, g);
    for (Index j = 0; kept_share > 0 && j < shares.columns; ++j) {
      shares(k, j) = static_cast<Real>(cells.mean_shares(k, genes[j]) / kept_share);
    }
    depths[k] *= static_cast<Real>(kept_share);
  }
  return {cells.types, cells.type_totals, depths, shares, {}, {}};
}

Cells keep_genes(const Cells& cells, std::span<const SmallIndex> genes) {
  SparseRows narrowed = select_columns(cells.counts, genes);
  std::vector<Index> kept;
  std::vector<Index> type_offsets{0};
  for (Index k = 0; k < cells.num_types() && narrowed.rows() > 0; ++k) {
    for (const Index cell : indices_of(cells.of_type(k))) {
      if (narrowed.entries(cell).size() > 0) kept.push_back(cell);
    }
    if (std::ssize(kept) == type_offsets.back()) kept.push_back(cells.of_type(k).begin);
    type_offsets.push_back(std::ssize(kept));
  }

  Cells others = keep_means(cells, genes);
  others.counts = std::ssize(kept) == narrowed.rows() ? std::move(narrowed) : select_rows(std::move(narrowed), kept);
  others.type_offsets = type_offsets;
  return others;
}

}  // namespace spotwise

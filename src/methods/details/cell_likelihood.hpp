#pragma once
#include "base/host_arrays.hpp"

namespace spotwise {

/// How well each type explains one cell's counts: a Dirichlet-multinomial, of which a little has spilled over from the
/// cell's neighbours or is ambient. Each thread needs a copy of its own.
class CellLikelihood {
 public:
  /// `shares` are types × genes, and each row sums to 1. `ambient` is the tissue's fractions of RNA.
  CellLikelihood(const Table& shares, const std::vector<Real>& ambient);

  /// `nearby` is the neighbours' fractions of RNA. The counts must last until the next call.
  void set_cell(const SparseRows& counts, Index row, std::span<const Real> nearby);

  /// The log likelihood of each type, less the best one's.
  [[nodiscard]] const std::vector<Real>& of_singlets();
  /// That of a cell with a quarter of its RNA from each type and the rest from `first`, less that of `first` alone.
  [[nodiscard]] const std::vector<Real>& of_pairs(Index first);

 private:
  void sum_logs(Index first, Real share_of_first);

  Table by_gene_;
  std::vector<Real> ambient_;  ///< By gene.
  std::span<const SmallIndex> genes_;
  std::span<const Real> counts_;
  std::vector<Real> background_;  ///< For each of those.
  std::vector<Real> logs_;
};

}  // namespace spotwise

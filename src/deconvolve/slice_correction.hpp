#pragma once
#include "spotwise/io/tissue.hpp"

namespace spotwise {

/// Brings the counts of every slice to the same gene efficiencies. Slices of under 10 spots, and any beyond the 1,000
/// largest, are left as they are.
class SliceCorrection {
 public:
  /// Sums the counts of about 2,000 spots of each slice. Collective.
  SliceCorrection(Tissue& tissue, const std::vector<GeneMap>& genes);

  /// Those sums over all slices.
  [[nodiscard]] std::vector<double> gene_totals() const;

  /// Finds each slice's efficiencies against a model's pooled counts. Collective.
  void fit(const Communicator& comm, const Table& pooled);

  /// Corrects the rows of `counts`, which belong to `spots`. Only after fit().
  void apply(std::span<const Spot> spots, SparseRows& counts) const;

 private:
  std::vector<Index> places_;  ///< Each slice's row in the tables, or -1.
  DoubleTable totals_;
  Table multipliers_;
};

}  // namespace spotwise

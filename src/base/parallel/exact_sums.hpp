#pragma once
#include "base/host_arrays.hpp"
#include "base/parallel/communicator.hpp"

// Sums in fixed point, which do not depend on who adds what.
namespace spotwise {

/// The sums of all ranks, of which `unit` make 1. Collective.
[[nodiscard]] DoubleTable add_over_ranks(const Communicator& comm, TableOf<Index> sums, double unit);

/// Each gene's counts in each group of spots.
class CountSums {
 public:
  CountSums(Index groups, Index genes) : sums_(groups, genes) {}

  void add(Index group, const SparseRows& counts, Index row);
  /// Collective.
  [[nodiscard]] DoubleTable total(const Communicator& comm) const;

 private:
  TableOf<Index> sums_;
};

}  // namespace spotwise

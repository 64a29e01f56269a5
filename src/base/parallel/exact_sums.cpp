#include "base/parallel/exact_sums.hpp"

#include <algorithm>

namespace spotwise {
namespace {

constexpr double units_per_count = 256;

}  // namespace

DoubleTable add_over_ranks(const Communicator& comm, TableOf<Index> sums, double unit) {
  comm.add_up(sums.values);
  DoubleTable table(sums.rows, sums.columns);
  std::ranges::transform(sums.values, table.values.begin(), [&](Index sum) { return static_cast<double>(sum) / unit; });
  return table;
}

void CountSums::add(Index group, const SparseRows& counts, Index row) {
  Index* sums = &sums_(group, 0);
  const Range entries = counts.entries(row);
  for (Index e = entries.begin; e < entries.end; ++e)
    sums[counts.columns[e]] += static_cast<Index>(units_per_count * std::min(counts.values[e], 1e9F));
}

DoubleTable CountSums::total(const Communicator& comm) const { return add_over_ranks(comm, sums_, units_per_count); }

}  // namespace spotwise

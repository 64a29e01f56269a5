#include "base/parallel/exact_sums.hpp"

#include <algorithm>

namespace spotwise {
namespace {

constexpr double units_per_count = 256;
constexpr Real largest_summed_count = 1e9F;

}  // namespace

DoubleTable ExactSums::table() const {
  DoubleTable table(rows(), columns());
  std::ranges::transform(sums_.values, table.values.begin(),
                         [&](Index sum) { return static_cast<double>(sum) / units_; });
  return table;
}

CountSums::CountSums(Index groups, Index genes) : sums_(groups, genes, units_per_count) {}

void CountSums::add(Index group, const SparseRows& counts, Index row) {
  const Range entries = counts.entries(row);
  for (Index e = entries.begin; e < entries.end; ++e)
    sums_.add(group, counts.columns[e], std::min(counts.values[e], largest_summed_count));
}

DoubleTable CountSums::total(const Communicator& comm) {
  sums_.add_up(comm);
  return sums_.table();
}

}  // namespace spotwise

#pragma once
#include <span>

#include "base/index.hpp"

// The loops over a sparse matrix's entries that reading and narrowing share. A deep sample has tens of millions.
namespace spotwise {

/// In several running sums, so that none waits for the one before.
[[nodiscard]] double sum_entries(std::span<const Real> values);

/// Copies the entries whose column is not negative, and returns how many those are.
Index keep_entries(std::span<const SmallIndex> columns, const Real* values, SmallIndex* kept_columns,
                   Real* kept_values);

/// Column g becomes renumbered[g], or is left out if that is negative. The entries keep their order.
[[nodiscard]] SparseRows renumber_columns(const SparseRows& source, std::span<const SmallIndex> renumbered,
                                          Index width);

}  // namespace spotwise

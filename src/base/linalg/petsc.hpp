#pragma once
#include <functional>
#include <vector>

#include "base/parallel/halo_plan.hpp"
#include "base/parallel/layout.hpp"

// What PETSc does for ranks that have a network. It starts when it is first needed. All of this is collective.
namespace spotwise {

/// `ghosts` are the ascending global numbers of the other ranks' rows that this rank reads.
[[nodiscard]] HaloPlan plan_halo(const Layout& layout, const std::vector<SmallIndex>& ghosts);

/// From this rank's rows of x to its rows of A · x.
using SparseProduct = std::function<Table(const Table& own_x)>;

/// Through MatMatMult. This rank's row i of A has the entries [offsets[i], offsets[i + 1]), by ascending global column.
[[nodiscard]] SparseProduct petsc_product(const Layout& layout, const std::vector<Index>& offsets,
                                          const std::vector<SmallIndex>& columns, const std::vector<double>& values);

}  // namespace spotwise

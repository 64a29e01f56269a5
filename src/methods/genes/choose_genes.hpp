#pragma once
#include <vector>

#include "base/parallel/layout.hpp"
#include "data/cells.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// The genes to work with, ascending, out of those that have counts in both inputs. Collective.
/// @throws InputError if there are none.
[[nodiscard]] std::vector<SmallIndex> choose_genes(const Cells& cells, const Layout& spots, const SparseRows& own_spots,
                                                   const GeneOptions& options);

}  // namespace spotwise

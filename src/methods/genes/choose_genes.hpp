#pragma once
#include <vector>

#include "base/parallel/layout.hpp"
#include "data/cells.hpp"

namespace spotwise {

enum class GeneSelection { dropout, anova };

struct GeneOptions {
  GeneSelection selection = GeneSelection::dropout;
  Index top_genes = 1000;           ///< The best of the reference by `selection`.
  Index marker_genes = 1000;        ///< Added to those.
  bool tissue_dropout_too = false;  ///< A dropout gene must also be among the tissue's top, as in the paper.
};

/// The genes to work with, ascending, out of those that have counts in both inputs. Collective.
/// @throws InputError if there are none.
[[nodiscard]] std::vector<SmallIndex> choose_genes(const Cells& cells, const Layout& spots, const SparseRows& own_spots,
                                                   const GeneOptions& options);

}  // namespace spotwise

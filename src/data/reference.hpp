#pragma once
#include "data/cells.hpp"
#include "data/labels.hpp"

namespace spotwise {

/// Streams the reference once, each rank a share, and gives every rank the types' means and at most `cells_per_type`
/// cells of each type, evenly spaced through the file. Cells without a label or without counts in `genes` are left out.
/// Collective.
/// @throws InputError if fewer than two types remain.
[[nodiscard]] Cells read_reference(const Communicator& comm, const Input& input, const GeneMap& genes,
                                   const Labels& labels, Index cells_per_type, RunLog& log);

}  // namespace spotwise

#pragma once
#include "base/run_log.hpp"
#include "data/cells.hpp"
#include "data/count_reader.hpp"

namespace spotwise {

/// Streams the reference once, each rank a share. It gives every rank the types' means, and the root at most
/// `cells_per_type` cells of each type, evenly spaced through the file. Cells without a label or without counts in
/// `genes` are left out. With no cells to keep, it gives the means alone. Any batches are merged.
/// Collective.
/// @throws InputError if fewer than two types remain.
[[nodiscard]] Cells read_reference(const Communicator& comm, const Reference& reference, const GeneMap& genes,
                                   Index cells_per_type, RunLog& log);

/// @throws InputError if `type` is one that reading has left out.
Index place_of_type(const std::vector<std::string>& types, const std::string& type);

}  // namespace spotwise

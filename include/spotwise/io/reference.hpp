#pragma once
#include "spotwise/genes/cells.hpp"
#include "spotwise/io/h5ad_input.hpp"

namespace spotwise {

/// The reference's labels. The empty level stands for cells without one.
struct Labels {
  std::string source;  ///< The file and the column, for messages.
  Factor own;          ///< Of this rank's share of the cells, under levels that all ranks have.
  std::vector<Index> totals;
  std::vector<Index> on_lower_ranks;
};

/// Collective.
/// @throws InputError if there is no such column, or if it has under two or too many different labels.
[[nodiscard]] Labels read_labels(const Communicator& comm, const H5adInput& input, const std::string& cell_type_key,
                                 RunLog& log);

/// Streams the reference once, each rank a share, and gives every rank the types' means and at most `cells_per_type`
/// cells of each type, evenly spaced through the file. Cells without a label or without counts in `genes` are left out.
/// Collective.
/// @throws InputError if fewer than two types remain.
[[nodiscard]] Cells read_reference(const Communicator& comm, const H5adInput& input, const GeneMap& genes,
                                   const Labels& labels, Index cells_per_type, RunLog& log);

}  // namespace spotwise

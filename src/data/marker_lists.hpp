#pragma once
#include "base/run_log.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// In the order in which they first come, and in one spelling each.
[[nodiscard]] std::vector<std::string> list_marked_types(const Markers& markers);

struct MarkerLists {
  std::vector<std::string> types;
  Parcels<Index> genes;  ///< Of each type, as places among the tissue's.
};

/// Keeps the markers that have counts, by the `totals` of the tissue's genes.
/// @throws InputError if a type is left with none.
[[nodiscard]] MarkerLists match_markers(const Markers& markers, const GeneNames& tissue,
                                        const std::vector<double>& totals, RunLog& log);

}  // namespace spotwise

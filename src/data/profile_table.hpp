#pragma once
#include "base/run_log.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// With the `tissue`'s genes as its rows, and without the other columns that cell2location exports.
/// @throws InputError unless it then holds means of counts, in any unit, for two types or more.
[[nodiscard]] Profiles tidy_profiles(Profiles table, const std::vector<GeneNames>& tissue, RunLog& log);

/// Cells that stand in for those that the means came from: Poisson draws, which are made as they are read.
[[nodiscard]] Reference stand_in_reference(const Communicator& comm, const Profiles& profiles, TypeOrigin origin);

}  // namespace spotwise

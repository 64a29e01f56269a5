#pragma once
#include "base/run_log.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

inline constexpr Index most_types = 1000;

/// From the labels of this rank's share of the cells, as a Layout deals them. Collective.
/// @throws InputError if there are under two or too many different ones.
[[nodiscard]] Labels share_labels(const Communicator& comm, std::string source, Factor own, RunLog& log);

/// In the order in which the cells first have them.
[[nodiscard]] std::vector<std::string> types_of(const Labels& labels);

}  // namespace spotwise

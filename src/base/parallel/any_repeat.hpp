#pragma once
#include <cstdint>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// Whether any value comes twice among all ranks' values, which no rank has to hold. Collective.
[[nodiscard]] bool any_repeat(const Communicator& comm, std::vector<std::uint64_t> values);

}  // namespace spotwise

#pragma once
#include <string>

#include "base/parallel/communicator.hpp"

namespace spotwise {

struct MemoryAllowance {
  double bytes = 0;    ///< For one rank.
  std::string source;  ///< What sets it, in words.
};

/// The tightest limit on any rank: its share of its node's memory, control group or SLURM job, or its address space.
/// Collective.
[[nodiscard]] MemoryAllowance find_memory_allowance(const Communicator& comm);

}  // namespace spotwise

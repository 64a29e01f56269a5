#pragma once
#include "base/parallel/communicator.hpp"

namespace spotwise {

/// Replaces each spot's divergence by its log, less a quadratic fit of those on log depth over all ranks' spots, since
/// shallow spots always diverge more. NaN stays NaN. Collective.
void remove_depth_trend(const Communicator& comm, const std::vector<Real>& depths, std::vector<Real>& divergences);

}  // namespace spotwise

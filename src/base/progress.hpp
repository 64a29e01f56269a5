#pragma once
#include <functional>

#include "base/index.hpp"

namespace spotwise {

/// Told how much of a long loop is done. It throws if the work has been cancelled.
using Progress = std::function<void(Index done, Index total)>;

}  // namespace spotwise

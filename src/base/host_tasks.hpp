#pragma once
#include <functional>

#include "base/workers.hpp"

namespace spotwise {

/// Runs task(0) to task(count - 1) on the host's threads, for work that belongs on the host: files, text and trees.
/// If tasks throw, the exception of the lowest-numbered one is thrown here once all have ended.
/// Inside another task, or without a Context, they run on the calling thread.
void run_host_tasks(Index count, const std::function<void(Index)>& task);

/// Runs `task` on pieces of `range` that are `length` long.
void run_host_tasks(Range range, Index length, const std::function<void(Range)>& task);

}  // namespace spotwise

#pragma once
#include <atomic>
#include <thread>
#include <vector>

#include "base/host_tasks.hpp"

namespace spotwise {

/// Runs `task(n)` for each n below `count` on the host's threads, and `then(n)` for each in turn on this thread, which
/// alone may call MPI. The tasks get only a few ahead.
template <class Task, class Then>
void run_host_tasks_in_order(Index count, const Task& task, const Then& then) {
  const std::thread::id caller = std::this_thread::get_id();
  const Index most_ahead = 4 * host_threads();
  std::vector<std::atomic<bool>> done(count);
  std::atomic<Index> started = 0;
  std::atomic<Index> ended = 0;
  const auto end_next = [&] {
    if (ended == count || !done[ended]) return false;
    then(ended);
    ++ended;
    return true;
  };
  while (ended < count) {
    // A thread that is too far ahead leaves, and comes back with the others.
    run_host_tasks(host_threads(), [&](Index) {
      while (true) {
        if (std::this_thread::get_id() == caller && end_next()) continue;
        if (started >= ended + most_ahead) return;
        const Index n = started++;
        if (n >= count) return;
        task(n);
        done[n] = true;
      }
    });
    for (bool more = true; more;) more = end_next();
  }
}

}  // namespace spotwise

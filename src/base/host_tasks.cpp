#include "base/host_tasks.hpp"

#include <atomic>
#include <exception>
#include <utility>
#include <vector>

namespace spotwise {
namespace {

thread_local bool in_task = false;

}  // namespace

void run_host_tasks(Index count, const std::function<void(Index)>& task) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<Index> next = 0;
  const auto work = [&](Index) {
    const bool was_in_task = std::exchange(in_task, true);
    for (Index i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
    in_task = was_in_task;
  };
  if (in_task || host_threads() == 1) {
    work(0);
  } else {
    Workers::current().run("spotwise::base::host_tasks", host_threads(), work);
  }
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void run_host_tasks(Range range, Index length, const std::function<void(Range)>& task) {
  if (range.size() > 0 && range.size() <= length) return task(range);
  run_host_tasks(divide_up(range.size(), length), [&](Index piece) { task(fixed_piece(range, length, piece)); });
}

}  // namespace spotwise

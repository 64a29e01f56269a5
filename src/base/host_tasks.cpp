#include "base/host_tasks.hpp"

#include <atomic>
#include <exception>
#include <vector>

namespace spotwise {

void run_host_tasks(Index count, const std::function<void(Index)>& task) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<Index> next = 0;
  Workers::current().run("spotwise::base::host_tasks", host_threads(), [&](Index) {
    for (Index i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  });
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void run_host_tasks(Range range, Index length, const std::function<void(Range)>& task) {
  run_host_tasks(divide_up(range.size(), length), [&](Index piece) { task(fixed_piece(range, length, piece)); });
}

}  // namespace spotwise

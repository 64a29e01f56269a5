#include "base/host_tasks.hpp"

#include <Kokkos_Core.hpp>

#include <atomic>
#include <exception>
#include <vector>

namespace spotwise {

using HostExecSpace = Kokkos::DefaultHostExecutionSpace;

Index host_threads() { return HostExecSpace().concurrency(); }

void run_host_tasks(Index count, const std::function<void(Index)>& task) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<Index> next = 0;
  Kokkos::parallel_for("spotwise::core::host_tasks", Kokkos::RangePolicy<HostExecSpace>(0, host_threads()), [&](Index) {
    for (Index i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  });
  HostExecSpace().fence();
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void run_host_tasks(Range range, Index length, const std::function<void(Range)>& task) {
  run_host_tasks(divide_up(range.size(), length), [&](Index piece) { task(fixed_piece(range, length, piece)); });
}

}  // namespace spotwise

#pragma once
#include <numeric>
#include <utility>

#include "base/ordered_tasks.hpp"
#include "base/parallel/layout.hpp"

namespace spotwise {

inline constexpr Index rows_per_task = 4096;

/// Where each task's piece of this rank's rows starts, when all ranks' pieces lie end to end; then where they end.
template <class Measure>
std::vector<Index> place_pieces(const Layout& layout, const Measure& bytes_of) {
  std::vector<Index> starts(divide_up(layout.own_rows(), rows_per_task) + 1);
  run_host_tasks({0, layout.own_rows()}, rows_per_task,
                 [&](Range rows) { starts[rows.begin / rows_per_task + 1] = bytes_of(rows); });
  starts[0] = layout.comm().sum_before(std::reduce(starts.begin(), starts.end()));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

/// Makes pieces of those rows on all threads. This one writes them in order, while the others go on.
template <class Make, class Write>
void make_and_write(Range rows, const Make& make, const Write& write) {
  std::vector<decltype(make(rows))> made(divide_up(rows.size(), rows_per_task));
  run_host_tasks_in_order(
      std::ssize(made), [&](Index n) { made[n] = make(fixed_piece(rows, rows_per_task, n)); },
      [&](Index n) { write(fixed_piece(rows, rows_per_task, n), std::exchange(made[n], {})); });
}

}  // namespace spotwise

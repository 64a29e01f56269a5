#pragma once
#include <numeric>

#include "base/host_tasks.hpp"
#include "data/tissue_reader.hpp"

namespace spotwise {

inline constexpr Index rows_per_task = 8192;

/// Each file reads them anew, as an atlas's would take much memory in between. Collective.
inline std::vector<std::string> read_own_names(const TissueReader& tissue) {
  std::vector<std::string> names;
  tissue.layout().comm().together([&] { names = tissue.read_names(tissue.layout().own()); });
  return names;
}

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

/// Makes the pieces of this rank's rows on all threads, and writes them in order from this one.
template <class Make, class Write>
void make_and_write(const Layout& layout, const Make& make, const Write& write) {
  for_each_piece({0, layout.own_rows()}, 2 * host_threads() * rows_per_task, [&](Range batch) {
    std::vector<decltype(make(batch))> made(divide_up(batch.size(), rows_per_task));
    run_host_tasks(std::ssize(made), [&](Index n) { made[n] = make(fixed_piece(batch, rows_per_task, n)); });
    for (Index n = 0; n < std::ssize(made); ++n) write(fixed_piece(batch, rows_per_task, n), made[n]);
  });
}

}  // namespace spotwise

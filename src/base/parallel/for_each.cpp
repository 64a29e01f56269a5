#include "base/parallel/for_each.hpp"

namespace spotwise {

TeamPolicy detail::team_policy(Index items, Index scratch_floats) {
  constexpr Index most_floats = Index{1} << 27;  // a GPU has more threads than memory for their scratch
  const int all_threads = ExecSpace().concurrency();
  const int lanes = std::min(all_threads, int{TeamLanes::warp_size});
  const Index affordable = std::max<Index>(1, most_floats / std::max<Index>(1, scratch_floats));
  const auto teams =
      static_cast<int>(divide_up(std::min({items, Index{all_threads / lanes}, affordable}), warps_per_team));
  return host_memory ? TeamPolicy(kernel_space(), teams, lanes)
                     : TeamPolicy(kernel_space(), teams, warps_per_team, lanes);
}

Matrix detail::worker_scratch(Index workers, Index floats) {
  const Index width = round_up(floats, simd_padding);
  return Matrix(Workers::current().scratch(workers * width), workers, width);
}

}  // namespace spotwise

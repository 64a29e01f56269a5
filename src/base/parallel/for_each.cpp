#include "base/parallel/for_each.hpp"

namespace spotwise {

detail::TeamShape detail::team_shape(Index items, Index scratch_floats) {
  constexpr Index most_floats = Index{1} << 27;  // a GPU has more threads than memory for their scratch
  const int all_threads = ExecSpace().concurrency();
  const int threads = std::min(all_threads, 32);  // one warp, whose barriers cost next to nothing
  const Index affordable = std::max<Index>(1, most_floats / std::max<Index>(1, scratch_floats));
  return {static_cast<int>(std::min({items, Index{all_threads / threads}, affordable})), threads};
}

Matrix detail::worker_scratch(Index workers, Index floats) {
  const Index width = round_up(floats, simd_padding);
  return Matrix(Workers::current().scratch(workers * width), workers, width);
}

}  // namespace spotwise

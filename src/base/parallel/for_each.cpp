#include "base/parallel/for_each.hpp"

namespace spotwise {
namespace {

int width_limit = 16;
Vector scratch_pool;  // NOLINT(bugprone-throwing-static-initialization): an empty view allocates nothing

int widest_supported() {
  if (!host_memory) return 1;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    return 16;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) return 8;
#endif
  return 4;
}

}  // namespace

int simd_width() { return std::min(widest_supported(), width_limit); }

void limit_simd_width(int width) { width_limit = width; }

detail::TeamShape detail::team_shape(Index items, Index scratch_floats) {
  constexpr Index most_floats = Index{1} << 27;  // a GPU has more threads than memory for their scratch
  const int all_threads = ExecSpace().concurrency();
  const int threads = std::min(all_threads, 32);  // one warp, whose barriers cost next to nothing
  const Index affordable = std::max<Index>(1, most_floats / std::max<Index>(1, scratch_floats));
  return {static_cast<int>(std::min({items, Index{all_threads / threads}, affordable})), threads};
}

Matrix detail::worker_scratch(Index workers, Index floats) {
  const Index width = round_up(floats, simd_padding);
  if (std::ssize(scratch_pool) < workers * width) {
    if (scratch_pool.size() == 0) Kokkos::push_finalize_hook([] { scratch_pool = {}; });
    scratch_pool = allocate_array<Real>("spotwise::parallel::scratch", workers * width);
  }
  return Matrix(scratch_pool.data(), workers, width);
}

}  // namespace spotwise

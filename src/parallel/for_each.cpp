#include "spotwise/parallel/for_each.hpp"

namespace spotwise {
namespace {

int width_limit = 16;
Vector scratch_pool;

int widest_supported() {
  if (!detail::kernels_on_host) return 1;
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

Matrix detail::worker_scratch(Index items, Index floats) {
  constexpr Index most_floats = Index{1} << 28;  // a GPU has more threads than memory for their scratch
  const Index width = round_up(floats, simd_padding);
  const Index affordable = std::max<Index>(1, most_floats / std::max<Index>(1, width));
  const Index workers = std::min({items, static_cast<Index>(ExecSpace().concurrency()), affordable});
  if (std::ssize(scratch_pool) < workers * width) {
    if (scratch_pool.size() == 0) Kokkos::push_finalize_hook([] { scratch_pool = {}; });
    scratch_pool = allocate_array<Real>("spotwise::parallel::scratch", workers * width);
  }
  return Matrix(scratch_pool.data(), workers, width);
}

}  // namespace spotwise

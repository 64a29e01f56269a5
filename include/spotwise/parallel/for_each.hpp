#pragma once
#include "spotwise/core/views.hpp"

// Launches kernels. On CPUs each is compiled once for every SIMD width, and the widest that the processor has is
// chosen at run time; on a GPU the width is 1 and the hardware's threads are the lanes.
namespace spotwise {

/// Floats in a vector register, as the kernels use them: 16 (AVX-512), 8 (AVX2), 4 (other CPUs) or 1 (a GPU).
[[nodiscard]] int simd_width();

/// Holds the CPU kernels to at most `width` lanes, so that tests can reach every variant.
void limit_simd_width(int width);

namespace detail {

inline constexpr bool kernels_on_host = std::is_same_v<MemorySpace, Kokkos::HostSpace>;

template <int Width, class Kernel>
KOKKOS_INLINE_FUNCTION void run_items(const Kernel& kernel, Range items, Real* scratch) {
  for (Index i = items.begin; i < items.end; ++i) kernel.template run<Width>(i, scratch);
}

#ifndef KOKKOS_ENABLE_CUDA
// `flatten` inlines the whole kernel, so that all of it is compiled for the wrapper's instruction set.
template <class Kernel>
[[gnu::flatten]] void run_baseline(const Kernel& kernel, Range items, Real* scratch) {
  run_items<4>(kernel, items, scratch);
}

#ifdef __x86_64__
template <class Kernel>
[[gnu::flatten, gnu::target("avx2,fma,bmi2")]] void run_avx2(const Kernel& kernel, Range items, Real* scratch) {
  run_items<8>(kernel, items, scratch);
}

template <class Kernel>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma,bmi2")]] void run_avx512(const Kernel& kernel,
                                                                                             Range items,
                                                                                             Real* scratch) {
  run_items<16>(kernel, items, scratch);
}
#endif
#endif

/// One Kokkos work item: a run of the kernel's items, and a row of scratch to share among them.
template <class Kernel>
struct Worker {
  Kernel kernel;
  Index items;
  Matrix scratch;
  int width;

  KOKKOS_INLINE_FUNCTION void operator()(Index worker) const {
    const Range own = even_part(items, num_rows(scratch), worker);
#ifdef KOKKOS_ENABLE_CUDA
    run_items<1>(kernel, own, row_of(scratch, worker));
#else
#ifdef __x86_64__
    if (width == 16) return run_avx512(kernel, own, row_of(scratch, worker));
    if (width == 8) return run_avx2(kernel, own, row_of(scratch, worker));
#endif
    run_baseline(kernel, own, row_of(scratch, worker));
#endif
  }
};

template <class Body>
struct PlainKernel {
  Body body;

  template <int Width>
  KOKKOS_INLINE_FUNCTION void run(Index i, Real* /*scratch*/) const {
    body(i);
  }
};

/// A row of `floats` for each worker that `items` can keep busy. It lasts until the next call.
[[nodiscard]] Matrix worker_scratch(Index items, Index floats);

}  // namespace detail

/// Calls `kernel.run<Width>(i, scratch)` for each i in [0, items), with `scratch_floats` of aligned, unset memory.
template <class Kernel>
void launch(const char* label, Index items, Index scratch_floats, const Kernel& kernel) {
  if (items == 0) return;
  const Matrix scratch = detail::worker_scratch(items, scratch_floats);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<ExecSpace, Kokkos::IndexType<Index>>(0, num_rows(scratch)),
                       detail::Worker<Kernel>{kernel, items, scratch, simd_width()});
}

/// Calls `body(i)`, a KOKKOS_LAMBDA, for each i in [0, items). Its inner loops are left to the compiler's vectoriser.
template <class Body>
void for_each(const char* label, Index items, const Body& body) {
  launch(label, items, 0, detail::PlainKernel<Body>{body});
}

}  // namespace spotwise

/// Promises that the next loop's iterations are independent.
#ifdef KOKKOS_ENABLE_CUDA
#define SPOTWISE_SIMD
#else
#define SPOTWISE_SIMD _Pragma("omp simd")
#endif

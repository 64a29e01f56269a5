#pragma once
#include "base/parallel/lanes.hpp"
#include "base/workers.hpp"

// Launches kernels. On CPUs each is compiled once for every SIMD width, and the widest that the processor has is
// chosen at run time. On a GPU a warp takes the place of the SIMD lanes.
namespace spotwise {

/// The most scratch that an item of a kernel asks for, and how much of a GPU's on-chip memory a warp keeps for it.
struct Scratch {
  Index floats;
  Index fast_bytes;

  /// Where that may not fit on the chip, a warp keeps only so much that it crowds no others out.
  Scratch(Index most_floats)
      : floats(most_floats),
        fast_bytes(TeamLanes::is_fast(floats) ? round_up(floats * Index{sizeof(Real)}, 16)
                                              : TeamLanes::spare_fast_bytes) {}

  /// For a kernel whose smaller items gain more from the chip than the GPU loses in warps.
  [[nodiscard]] static Scratch mostly_on_chip(Index most_floats) {
    Scratch scratch(most_floats);
    if (!TeamLanes::is_fast(most_floats)) scratch.fast_bytes = TeamLanes::most_fast_bytes;
    return scratch;
  }
};

namespace detail {

/// On a GPU, each warp of a team has items of its own. With one warp a block, half of the GPU would stay empty.
inline constexpr int warps_per_team = host_memory ? 1 : 4;

[[nodiscard]] TeamPolicy team_policy(Index items, Index scratch_floats);

/// A row of `floats` for each worker. It lasts until the next call.
[[nodiscard]] Matrix worker_scratch(Index workers, Index floats);

template <class Kernel>
struct TeamWorker {
  Kernel kernel;
  Index items;
  Matrix scratch;
  int fast_bytes;

  KOKKOS_INLINE_FUNCTION void operator()(const TeamPolicy::member_type& team) const {
    const Index warp = warps_per_team > 1 ? team.team_rank() : 0;
    const Index worker = Index{team.league_rank()} * warps_per_team + warp;
    auto* fast = static_cast<char*>(
        fast_bytes > 0 ? team.team_scratch(0).get_shmem_aligned(warps_per_team * fast_bytes, 16) : nullptr);
    const TeamLanes lanes{team, fast + warp * fast_bytes, fast_bytes, row_of(scratch, worker)};
    for (Index i = worker; i < items; i += num_rows(scratch)) kernel(lanes, i);
  }
};

template <class Kernel>
void launch_teams(const char* label, Index items, Scratch scratch, const Kernel& kernel) {
  const auto fast_bytes = static_cast<int>(scratch.fast_bytes);
  TeamPolicy policy = team_policy(items, scratch.floats);
  if (fast_bytes > 0) policy.set_scratch_size(0, Kokkos::PerTeam(warps_per_team * fast_bytes + 16));
  const TeamWorker<Kernel> worker{
      kernel, items, worker_scratch(Index{policy.league_size()} * warps_per_team, scratch.floats), fast_bytes};
  Kokkos::parallel_for(label, policy, worker);
  check_launch();
}

#ifndef KOKKOS_ENABLE_CUDA
template <int Width, class Kernel>
void run_items(const Kernel& kernel, Range items, Real* scratch) {
  for (Index i = items.begin; i < items.end; ++i) kernel(SimdLanes<Width>{scratch}, i);
}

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

/// Each thread takes a run of the items, and a row of scratch to share among them.
template <class Kernel>
void launch_simd(const char* label, Index items, Index scratch_floats, const Kernel& kernel) {
  Workers& workers = Workers::current();
  const Matrix scratch = worker_scratch(std::min(items, workers.threads()), scratch_floats);
  [[maybe_unused]] const int width = workers.simd_width();
  const auto run_share = [&](Index worker) {
    const Range own = even_part(items, num_rows(scratch), worker);
#ifdef __x86_64__
    if (width == 16) return run_avx512(kernel, own, row_of(scratch, worker));
    if (width == 8) return run_avx2(kernel, own, row_of(scratch, worker));
#endif
    run_baseline(kernel, own, row_of(scratch, worker));
  };
  workers.run(label, num_rows(scratch), std::cref(run_share));
}
#endif

}  // namespace detail

/// Calls `kernel(lanes, i)` for each i in [0, items).
template <class Kernel>
void launch(const char* label, Index items, Scratch scratch, const Kernel& kernel) {
  if (items == 0) return;
#ifndef KOKKOS_ENABLE_CUDA
  if (Workers::current().simd_width() > 1) return detail::launch_simd(label, items, scratch.floats, kernel);
#endif
  detail::launch_teams(label, items, scratch, kernel);
}

/// Likewise for a SPOTWISE_ROW_LAMBDA, which needs no scratch.
template <class Body>
void for_each_row(const char* label, Index rows, const Body& body) {
  launch(label, rows, 0, body);
}

/// Calls `body(i)`, a KOKKOS_LAMBDA, for each i in [0, items): for items too small or too irregular to share out.
template <class Body>
void for_each(const char* label, Index items, const Body& body) {
#ifdef KOKKOS_ENABLE_CUDA
  Kokkos::parallel_for(
      label, Kokkos::RangePolicy<ExecSpace, Kokkos::IndexType<Index>, LightWeight>(kernel_space(), 0, items), body);
  check_launch();
#else
  if (items == 0) return;
  detail::launch_simd(label, items, 0, [&](const auto& /*lanes*/, Index i) { body(i); });
#endif
}

}  // namespace spotwise

// NOLINTBEGIN(bugprone-macro-parentheses): they are parameters' names
#ifdef KOKKOS_ENABLE_CUDA  // nvcc's device lambdas cannot be generic
#define SPOTWISE_ROW_LAMBDA(lanes, row) KOKKOS_LAMBDA(const ::spotwise::TeamLanes& lanes, ::spotwise::Index row)
#else
#define SPOTWISE_ROW_LAMBDA(lanes, row) [=](const auto& lanes, ::spotwise::Index row)
#endif
// NOLINTEND(bugprone-macro-parentheses)

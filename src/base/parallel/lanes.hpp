#pragma once
#include <type_traits>

#include "base/views.hpp"

// The lanes that work together on one item of a kernel, such as a spot: a CPU's SIMD lanes, or a GPU's warp.
// Code outside the members below runs on every lane of a team, so it may read shared memory but must not write it.
namespace spotwise {

/// `Width` floats fit in a register.
template <int Width>
struct SimdLanes {
  Real* memory;

  /// Aligned, unset memory that the lanes share, at most as much as the launch asked for. Call it once an item.
  template <class T = Real>
  [[nodiscard]] T* scratch(Index /*count*/) const {
    return reinterpret_cast<T*>(memory);
  }

  /// Calls body(0) to body(n - 1), which must be independent.
  template <class Body>
  void each(Index n, const Body& body) const {
#pragma omp simd
    for (Index j = 0; j < n; ++j) body(j);
  }

  template <class Body>
  void once(const Body& body) const {
    body();
  }

  /// term(0) + ... + term(n - 1), in an order that depends only on `Width`.
  template <class Term>
  [[nodiscard]] auto sum(Index n, const Term& term) const {
    decltype(term(0)) parts[Width] = {};
    Index first = 0;
    for (; first + Width <= n; first += Width) each(Width, [&](Index lane) { parts[lane] += term(first + lane); });
    decltype(term(0)) total = 0;
    for (int lane = 0; lane < Width && n >= Width; ++lane) total += parts[lane];
    for (; first < n; ++first) total += term(first);
    return total;
  }
};

/// The hint has Kokkos pass a kernel its arguments directly. Its other ways wait, and cannot be recorded.
using LightWeight = Kokkos::Experimental::WorkItemProperty::HintLightWeight_t;
using TeamPolicy = Kokkos::TeamPolicy<ExecSpace, LightWeight>;

/// The same for a warp, of which a GPU's block has several, or for the team of CPU threads that stands in for one in
/// tests. Neighbouring threads take neighbouring indices, so their reads coalesce.
struct TeamLanes {
  static constexpr int warp_size = 32;
  /// Of on-chip memory for each. Four of these fit in the 48 kB that any block may have.
  static constexpr Index most_fast_bytes = 11 << 10;
  /// With this much each, all 64 warps of an H100's multiprocessor still run at once.
  static constexpr Index spare_fast_bytes = 3 << 10;

  const TeamPolicy::member_type& team;
  void* fast_memory;
  int fast_bytes;
  void* memory;

  /// Whether so many could lie on the chip.
  template <class T = Real>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION static bool is_fast(Index count) {
    return count * Index{sizeof(T)} <= most_fast_bytes;
  }

  template <class T = Real>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION T* scratch(Index count) const {
    return static_cast<T*>(count * Index{sizeof(T)} <= fast_bytes ? fast_memory : memory);
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void each(Index n, const Body& body) const {
    barrier();  // a slower lane may still be reading what this will write
    for (Index j = lane(); j < n; j += lanes()) body(j);
    barrier();
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void once(const Body& body) const {
    each(1, [&](Index) { body(); });
  }

  template <class Term>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION auto sum(Index n, const Term& term) const {
    using Sum = decltype(term(0));
    Sum total = 0;
#ifdef __CUDA_ARCH__
    for (Index j = lane(); j < n; j += warp_size) total += term(j);
    for (int other = warp_size / 2; other > 0; other /= 2) total += __shfl_xor_sync(~0U, total, other);
    barrier();
#else
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, n), [&](Index j, Sum& part) { part += term(j); }, total);
#endif
    return total;
  }

#ifdef __CUDA_ARCH__
  [[nodiscard]] KOKKOS_INLINE_FUNCTION int lane() const { return threadIdx.x; }  // where Kokkos puts vector lanes
  [[nodiscard]] KOKKOS_INLINE_FUNCTION int lanes() const { return warp_size; }
  KOKKOS_INLINE_FUNCTION void barrier() const { __syncwarp(); }
#else
  [[nodiscard]] KOKKOS_INLINE_FUNCTION int lane() const { return team.team_rank(); }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION int lanes() const { return team.team_size(); }
  KOKKOS_INLINE_FUNCTION void barrier() const { team.team_barrier(); }
#endif
};

}  // namespace spotwise

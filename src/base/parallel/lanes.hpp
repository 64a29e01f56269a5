#pragma once
#include <type_traits>

#include "base/views.hpp"

// The lanes that work together on one item of a kernel, such as a spot: a CPU's SIMD lanes, or a GPU's team of threads.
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

using TeamPolicy = Kokkos::TeamPolicy<ExecSpace>;

/// The same for a team. Neighbouring threads take neighbouring indices, so their reads coalesce.
struct TeamLanes {
  /// Of on-chip memory for each team. More would leave a GPU too few teams to hide its latencies.
  static constexpr Index fast_bytes = 12 << 10;

  const TeamPolicy::member_type& team;
  void* fast_memory;
  void* memory;

  template <class T = Real>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION T* scratch(Index count) const {
    return static_cast<T*>(count * Index{sizeof(T)} <= fast_bytes ? fast_memory : memory);
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void each(Index n, const Body& body) const {
    team.team_barrier();  // a slower lane may still be reading what this will write
    for (Index j = team.team_rank(); j < n; j += team.team_size()) body(j);
    team.team_barrier();
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void once(const Body& body) const {
    each(1, [&](Index) { body(); });
  }

  template <class Term>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION auto sum(Index n, const Term& term) const {
    using Sum = decltype(term(0));
    Sum total = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, n), [&](Index j, Sum& part) { part += term(j); }, total);
    return total;
  }
};

}  // namespace spotwise

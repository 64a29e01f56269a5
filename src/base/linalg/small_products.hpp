#pragma once
#include "base/linalg/pack.hpp"
#include "base/parallel/lanes.hpp"

// Products of small row-major matrices of doubles inside a kernel, each for SIMD lanes and for a team.
namespace spotwise {

/// The dimension that the lanes run along must be a multiple of this.
inline constexpr Index product_strip = 32;

namespace detail {

// The pieces of c that stay in registers: strips in multiply_small(), and panels in multiply_small_by_transpose().
inline constexpr int strip_rows = 3;
inline constexpr int panel_rows = 4;
inline constexpr int panel_columns = 3;

/// `Rows` rows of c, which stay in registers four packs at a time.
template <int Count, int Rows>
void multiply_strips(const double* a, Index a_pitch, Index k, const double* b, Index n, double* c) {
  using P = Pack<Count, double>;
  constexpr int packs = 4;
  for (Index first = 0; first < n; first += Index{packs} * Count) {
    typename P::Value sum[Rows][packs] = {};
    for (Index i = 0; i < k; ++i) {
      SPOTWISE_UNROLL
      for (int e = 0; e < Rows * packs; ++e) {
        sum[e / packs][e % packs] += a[e / packs * a_pitch + i] * P::load(b + i * n + first + e % packs * Count);
      }
    }
    SPOTWISE_UNROLL
    for (int e = 0; e < Rows * packs; ++e)
      P::store(sum[e / packs][e % packs], c + e / packs * n + first + e % packs * Count);
  }
}

template <int Count, int Rows, int Columns>
void dot_panel(const double* a, const double* b, Index k, double* c, Index n) {
  using P = Pack<Count, double>;
  typename P::Value sum[Rows * Columns] = {};
  for (Index i = 0; i < k; i += Count) {
    SPOTWISE_UNROLL
    for (int e = 0; e < Rows * Columns; ++e)
      sum[e] += P::load(a + e / Columns * k + i) * P::load(b + e % Columns * k + i);
  }
  SPOTWISE_UNROLL
  for (int e = 0; e < Rows * Columns; ++e) c[e / Columns * n + e % Columns] = P::sum(sum[e]);
}

template <int Count, int Rows>
void dot_panels(const double* a, const double* b, Index n, Index k, double* c) {
  Index j = 0;
  for (; j + panel_columns <= n; j += panel_columns) dot_panel<Count, Rows, panel_columns>(a, b + j * k, k, c + j, n);
  for (; j < n; ++j) dot_panel<Count, Rows, 1>(a, b + j * k, k, c + j, n);
}

}  // namespace detail

/// c (m × n) = a (m × k) · b (k × n), with the lanes along n.
template <int Width>
void multiply_small(const SimdLanes<Width>& /*lanes*/, const double* a, Index a_pitch, Index m, Index k,
                    const double* b, Index n, double* c) {
  Index i = 0;
  for (; i + detail::strip_rows <= m; i += detail::strip_rows)
    detail::multiply_strips<Width / 2, detail::strip_rows>(a + i * a_pitch, a_pitch, k, b, n, c + i * n);
  for (; i < m; ++i) detail::multiply_strips<Width / 2, 1>(a + i * a_pitch, a_pitch, k, b, n, c + i * n);
}

KOKKOS_INLINE_FUNCTION void multiply_small(const TeamLanes& lanes, const double* a, Index a_pitch, Index m, Index k,
                                           const double* b, Index n, double* c) {
  lanes.each(m * n, [&](Index e) {
    double sum = 0;
    for (Index i = 0; i < k; ++i) sum += a[e / n * a_pitch + i] * b[i * n + e % n];
    c[e] = sum;
  });
}

/// c (m × n) = a (m × k) · b (n × k)ᵀ, with the lanes along k.
template <int Width>
void multiply_small_by_transpose(const SimdLanes<Width>& /*lanes*/, const double* a, Index m, const double* b, Index n,
                                 Index k, double* c) {
  Index i = 0;
  for (; i + detail::panel_rows <= m; i += detail::panel_rows)
    detail::dot_panels<Width / 2, detail::panel_rows>(a + i * k, b, n, k, c + i * n);
  for (; i < m; ++i) detail::dot_panels<Width / 2, 1>(a + i * k, b, n, k, c + i * n);
}

KOKKOS_INLINE_FUNCTION void multiply_small_by_transpose(const TeamLanes& lanes, const double* a, Index m,
                                                        const double* b, Index n, Index k, double* c) {
  lanes.each(m * n, [&](Index e) {
    double sum = 0;
    for (Index i = 0; i < k; ++i) sum += a[e / n * k + i] * b[e % n * k + i];
    c[e] = sum;
  });
}

}  // namespace spotwise

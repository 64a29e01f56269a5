#pragma once
#include <cstring>

#include "base/linalg/host_products.hpp"
#include "base/linalg/pack.hpp"
#include "base/parallel/lanes.hpp"

// The loops in which the hot kernels spend their time, each for SIMD lanes and for a team. `rows(j)` gives a
// pointer to row j.
namespace spotwise {

/// Rows that lie `pitch` apart.
struct StridedRows {
  const Real* first;
  Index pitch;

  KOKKOS_INLINE_FUNCTION const Real* operator()(Index j) const { return first + j * pitch; }
};

/// Rows of a matrix, picked by a list.
struct ListedRows {
  StridedRows all;
  const SmallIndex* list;

  KOKKOS_INLINE_FUNCTION const Real* operator()(Index j) const { return all(list[j]); }
};

KOKKOS_INLINE_FUNCTION StridedRows rows_of(const Matrix& m) { return {m.data(), pitch(m)}; }

/// Weights for a plain sum of rows.
struct Ones {
  KOKKOS_INLINE_FUNCTION Real operator[](Index /*j*/) const { return 1; }
};

namespace detail {

/// Covers as many columns from `first` on as fit in strips of `Packs` registers, and returns where it stopped. The rows
/// are dealt to `Chains` sums in turn, so `count` must be a multiple of that.
template <int Width, int Packs, bool Add, int Chains = 1, class Weights, class Rows>
Index combine_strips(const Weights& weights, Index count, const Rows& rows, Index first, Index width, Real* out) {
  using P = Pack<Width>;
  constexpr Index strip = Index{Packs} * Width;
  for (; first + strip <= width; first += strip) {
    typename P::Value sum[Chains * Packs];
    SPOTWISE_UNROLL
    for (Index e = 0; e < Chains * Packs; ++e)
      sum[e] = Add && e < Packs ? P::load(out + first + e * Width) : typename P::Value{};
    for (Index j = 0; j < count; j += Chains) {
      SPOTWISE_UNROLL
      for (Index e = 0; e < Chains * Packs; ++e)
        sum[e] += weights[j + e / Packs] * P::load(rows(j + e / Packs) + first + e % Packs * Width);
    }
    SPOTWISE_UNROLL
    for (Index e = Chains * Packs - 1; e >= Packs; --e) sum[e - Packs] += sum[e];
    SPOTWISE_UNROLL
    for (Index p = 0; p < Packs; ++p) P::store(sum[p], out + first + p * Width);
  }
  return first;
}

/// The dot products of `Group` rows from `first` on.
template <int Width, int Group, class Rows>
auto dot_group(const Real* vector, Index width, const Rows& rows, Index first) {
  using P = Pack<Width>;
  typename P::Value sum[Group];
  SPOTWISE_UNROLL
  for (Index r = 0; r < Group; ++r) sum[r] = typename P::Value{};
  for (Index j = 0; j < width; j += Width) {
    const typename P::Value shared = P::load(vector + j);
    SPOTWISE_UNROLL
    for (Index r = 0; r < Group; ++r) sum[r] += shared * P::load(rows(first + r) + j);
  }
  const typename P::Value all = P::template sums<Group>(sum);
  typename Pack<Group>::Value dots;
  memcpy(&dots, &all, sizeof(dots));
  return dots;
}

/// Covers as many rows from `first` on as fit in groups of `Group`, and returns where it stopped.
template <int Width, int Group, bool Add, class Rows>
Index dot_groups(const Real* vector, Index width, const Rows& rows, Index first, Index count, Real* out) {
  for (; first + Group <= count; first += Group) {
    const auto dots = dot_group<Width, Group>(vector, width, rows, first);
    Pack<Group>::store(Add ? Pack<Group>::load(out + first) + dots : dots, out + first);
  }
  return first;
}

/// Likewise for divide_by_dots().
template <int Width, int Group, class Rows>
Index divide_groups(const Real* weights, const Real* vector, Real floor, Index width, const Rows& rows, Index first,
                    Index count, Real* out) {
  using P = Pack<Group>;
  for (; first + Group <= count; first += Group) {
    const auto dots = dot_group<Width, Group>(vector, width, rows, first);
    P::store(P::load(weights + first) / (dots + floor), out + first);
  }
  return first;
}

}  // namespace detail

/// out[0, width) = Σ weights[j] · rows(j) over j < count, plus out's old values if `Add`.
template <bool Add = false, int Width, class Weights, class Rows>
void combine_rows(const SimdLanes<Width>& /*lanes*/, const Weights& weights, Index count, const Rows& rows, Index width,
                  Real* out) {
  Index done = detail::combine_strips<Width, 8, Add>(weights, count, rows, 0, width, out);
  done = detail::combine_strips<Width, 4, Add>(weights, count, rows, done, width, out);
  done = detail::combine_strips<Width, 3, Add>(weights, count, rows, done, width, out);
  done = detail::combine_strips<Width, 2, Add>(weights, count, rows, done, width, out);
  done = detail::combine_strips<Width, 1, Add>(weights, count, rows, done, width, out);
  if (!Add && 0 < done && done < width)  // the last strip overlaps the one before
    done = detail::combine_strips<Width, 1, Add>(weights, count, rows, width - Width, width, out);
  done = detail::combine_strips<4, 1, Add>(weights, count, rows, done, width, out);
  detail::combine_strips<1, 1, Add>(weights, count, rows, done, width, out);
}

template <bool Add = false, class Weights, class Rows>
KOKKOS_INLINE_FUNCTION void combine_rows(const TeamLanes& lanes, const Weights& weights, Index count, const Rows& rows,
                                         Index width, Real* out) {
  lanes.each(width, [&](Index column) {
    Real sum = Add ? out[column] : 0;
    for (Index j = 0; j < count; ++j) sum += weights[j] * rows(j)[column];
    out[column] = sum;
  });
}

/// out[r] = vector · rows(r) for r < count, plus its old value if `Add`. `width` must be a multiple of simd_padding.
template <bool Add = false, int Width, class Rows>
void dot_rows(const SimdLanes<Width>& /*lanes*/, const Real* vector, Index width, const Rows& rows, Index count,
              Real* out) {
  Index done = detail::dot_groups<Width, std::min(Width, 8), Add>(vector, width, rows, 0, count, out);
  done = detail::dot_groups<Width, 4, Add>(vector, width, rows, done, count, out);
  detail::dot_groups<Width, 1, Add>(vector, width, rows, done, count, out);
}

template <bool Add = false, class Rows>
KOKKOS_INLINE_FUNCTION void dot_rows(const TeamLanes& lanes, const Real* vector, Index width, const Rows& rows,
                                     Index count, Real* out) {
  for (Index r = 0; r < count; ++r) {
    const Real sum = lanes.sum(width, [&](Index j) { return vector[j] * rows(r)[j]; });
    lanes.once([&] { out[r] = Add ? out[r] + sum : sum; });
  }
}

/// Of two arrays whose `width` is a multiple of simd_padding.
template <int Width>
Real dot(const SimdLanes<Width>& /*lanes*/, const Real* a, const Real* b, Index width) {
  return detail::dot_group<Width, 1>(a, width, StridedRows{b, 0}, 0);
}

KOKKOS_INLINE_FUNCTION Real dot(const TeamLanes& lanes, const Real* a, const Real* b, Index width) {
  return lanes.sum(width, [=](Index j) { return a[j] * b[j]; });
}

/// Likewise of one array.
template <int Width>
Real sum_of(const SimdLanes<Width>& /*lanes*/, const Real* values, Index width) {
  typename Pack<Width>::Value sum{};
  for (Index j = 0; j < width; j += Width) sum += Pack<Width>::load(values + j);
  return Pack<Width>::template sums<1>(&sum)[0];
}

KOKKOS_INLINE_FUNCTION Real sum_of(const TeamLanes& lanes, const Real* values, Index width) {
  return lanes.sum(width, [=](Index j) { return values[j]; });
}

/// The next two take a multiple of so many rows, whose `width` is a multiple of simd_padding.
inline constexpr Index row_group = 4;

/// out[r] = weights[r] / (vector · rows(r) + floor) for r < count.
template <int Width, class Rows>
void divide_by_dots(const SimdLanes<Width>& /*lanes*/, const Real* weights, const Real* vector, Real floor, Index width,
                    const Rows& rows, Index count, Real* out) {
  const Index done =
      detail::divide_groups<Width, std::min(Width, 8)>(weights, vector, floor, width, rows, 0, count, out);
  detail::divide_groups<Width, row_group>(weights, vector, floor, width, rows, done, count, out);
}

template <class Rows>
KOKKOS_INLINE_FUNCTION void divide_by_dots(const TeamLanes& lanes, const Real* weights, const Real* vector, Real floor,
                                           Index width, const Rows& rows, Index count, Real* out) {
  dot_rows(lanes, vector, width, rows, count, out);
  lanes.each(count, [=](Index r) { out[r] = weights[r] / (out[r] + floor); });
}

/// combine_rows() for many narrow rows, where each sum would otherwise wait for the one before.
template <bool Add = false, int Width, class Rows>
void combine_row_groups(const SimdLanes<Width>& /*lanes*/, const Real* weights, Index count, const Rows& rows,
                        Index width, Real* out) {
  Index done = detail::combine_strips<Width, 8, Add>(weights, count, rows, 0, width, out);
  done = detail::combine_strips<Width, 4, Add, 2>(weights, count, rows, done, width, out);
  done = detail::combine_strips<Width, 3, Add, 2>(weights, count, rows, done, width, out);
  done = detail::combine_strips<Width, 2, Add, 4>(weights, count, rows, done, width, out);
  detail::combine_strips<Width, 1, Add, 4>(weights, count, rows, done, width, out);
}

template <bool Add = false, class Rows>
KOKKOS_INLINE_FUNCTION void combine_row_groups(const TeamLanes& lanes, const Real* weights, Index count,
                                               const Rows& rows, Index width, Real* out) {
  combine_rows<Add>(lanes, weights, count, rows, width, out);
}

/// out[k · count + r] = rows(r)[k] for r < count and k < columns. `count` must be a multiple of simd_padding, and the
/// rows padded to one.
template <int Width, class Rows>
void transpose_rows(const SimdLanes<Width>& /*lanes*/, const Rows& rows, Index count, Index columns, Real* out) {
  using P = Pack<Width>;
  for (Index first = 0; first < count; first += Width) {
    for (Index k = 0; k < columns; k += Width) {
      typename P::Value square[Width];
      SPOTWISE_UNROLL
      for (Index r = 0; r < Width; ++r) square[r] = P::load(rows(first + r) + k);
      P::transpose(square);
      SPOTWISE_UNROLL
      for (Index r = 0; r < Width; ++r) {
        if (k + r < columns) P::store(square[r], out + (k + r) * count + first);
      }
    }
  }
}

template <class Rows>
KOKKOS_INLINE_FUNCTION void transpose_rows(const TeamLanes& lanes, const Rows& rows, Index count, Index columns,
                                           Real* out) {
  lanes.each(count, [&](Index r) {
    for (Index k = 0; k < columns; ++k) out[k * count + r] = rows(r)[k];
  });
}

/// For several rows at once, which share their loads.
template <int Width>
void multiply_together(const SimdLanes<Width>& /*lanes*/, const Product<Real>& product) {
  multiply_on_host(product);
}

KOKKOS_INLINE_FUNCTION void multiply_together(const TeamLanes& lanes, const Product<Real>& p) {
  lanes.each(p.m * p.n, [&](Index e) {
    Real sum = 0;
    for (Index i = 0; i < p.k; ++i) sum += p.a[e / p.n * p.a_pitch + i * p.a_step] * p.b[i * p.b_pitch + e % p.n];
    p.c[e / p.n * p.c_pitch + e % p.n] = sum;
  });
}

}  // namespace spotwise

#include "base/linalg/host_products.hpp"

#include <algorithm>

#include "base/linalg/pack.hpp"
#include "base/linalg/simd_width.hpp"

namespace spotwise {
namespace {

/// A piece of c that stays in registers. Its last pack may overlap the one before, so as to end with the row.
template <int Count, int Rows, int Packs, class T>
void fill_tile(const Product<T>& p, Index row, Index column) {
  using P = Pack<Count, T>;
  const Index last = std::min(Index{Packs - 1} * Count, p.n - Count - column);
  const auto offset = [&](int pack) { return pack == Packs - 1 ? last : Index{pack} * Count; };
  typename P::Value sums[Rows * Packs];
  SPOTWISE_UNROLL
  for (int e = 0; e < Rows * Packs; ++e) sums[e] = typename P::Value{};
  const T* a = p.a + row * p.a_pitch;
  const T* b = p.b + column;
  for (Index i = 0; i < p.k; ++i, a += p.a_step, b += p.b_pitch) {
    typename P::Value packs[Packs];
    SPOTWISE_UNROLL
    for (int j = 0; j < Packs; ++j) packs[j] = P::load(b + offset(j));
    SPOTWISE_UNROLL
    for (int e = 0; e < Rows * Packs; ++e) sums[e] += a[e / Packs * p.a_pitch] * packs[e % Packs];
  }
  SPOTWISE_UNROLL
  for (int e = 0; e < Rows * Packs; ++e)
    P::store(sums[e], p.c + (row + e / Packs) * p.c_pitch + column + offset(e % Packs));
}

template <int Count, int Packs, class T>
void fill_strip(const Product<T>& p, Index column) {
  constexpr int rows = Packs == 3 ? 4 : 6;
  Index row = 0;
  for (; row + rows <= p.m; row += rows) fill_tile<Count, rows, Packs>(p, row, column);
  for (; row + 2 <= p.m; row += 2) fill_tile<Count, 2, Packs>(p, row, column);
  if (row < p.m) fill_tile<Count, 1, Packs>(p, row, column);
}

/// With `Count` numbers in a register.
template <int Count, class T>
void fill(const Product<T>& p) {
  if constexpr (Count > 1) {
    if (p.n < Count) return fill < Count * sizeof(T) == 16 ? 1 : Count / 2 > (p);
  }
  Index column = 0;
  for (; column + Index{2} * Count < p.n; column += Index{3} * Count) fill_strip<Count, 3>(p, column);
  if (column + Count < p.n) return fill_strip<Count, 2>(p, column);
  if (column < p.n) fill_strip<Count, 1>(p, column);
}

#ifdef __x86_64__
template <class T>
[[gnu::flatten, gnu::target("avx2,fma")]] void fill_avx2(const Product<T> product) {
  fill<32 / sizeof(T)>(product);
}

template <class T>
[[gnu::flatten, gnu::target("avx512f,avx512vl,fma")]] void fill_avx512(const Product<T> product) {
  fill<64 / sizeof(T)>(product);
}
#endif

}  // namespace

template <class T>
void multiply_on_host(const Product<T>& product) {
#ifdef __x86_64__
  if (processor_simd_width() == 16) return fill_avx512(product);
  if (processor_simd_width() == 8) return fill_avx2(product);
#endif
  fill<16 / sizeof(T)>(product);
}

template void multiply_on_host(const Product<float>&);
template void multiply_on_host(const Product<double>&);

}  // namespace spotwise

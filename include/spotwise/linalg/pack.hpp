#pragma once
#include "spotwise/core/views.hpp"

namespace spotwise {

/// `Width` floats in one register, with the arithmetic operators. Code written on packs serves every SIMD width, and
/// a GPU thread through Pack<1>.
template <int Width>
struct Pack {
  // An alias declaration would drop the attributes.
  typedef Real Value __attribute__((vector_size(Width * sizeof(Real)), aligned(sizeof(Real))));  // NOLINT(*-use-using)

  static Value load(const Real* from) { return *reinterpret_cast<const Value*>(from); }
  static void store(const Value& value, Real* to) { *reinterpret_cast<Value*>(to) = value; }

  static Real sum(const Value& value) {
    const auto* lanes = reinterpret_cast<const Real*>(&value);
    using Half = Pack<Width / 2>;
    return Half::sum(Half::load(lanes) + Half::load(lanes + Width / 2));
  }
};

template <>
struct Pack<1> {
  using Value = Real;

  KOKKOS_INLINE_FUNCTION static Value load(const Real* from) { return *from; }
  KOKKOS_INLINE_FUNCTION static void store(Value value, Real* to) { *to = value; }
  KOKKOS_INLINE_FUNCTION static Real sum(Value value) { return value; }
};

}  // namespace spotwise

/// Unrolls the next loop whole, so that the arrays that it indexes can live in registers.
#ifdef __CUDACC__
#define SPOTWISE_UNROLL
#else
#define SPOTWISE_UNROLL _Pragma("GCC unroll 16")
#endif

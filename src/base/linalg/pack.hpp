#pragma once
#include "base/index.hpp"

// For the CPU versions of the row primitives.
namespace spotwise {

/// `Count` numbers in one register, with the arithmetic operators. Code written on packs serves every SIMD width.
template <int Count, class T = Real>
struct Pack {
  // An alias declaration would drop the attributes.
  typedef T Value __attribute__((vector_size(Count * sizeof(T)), aligned(sizeof(T))));  // NOLINT(*-use-using)

  static Value load(const T* from) { return *reinterpret_cast<const Value*>(from); }
  static void store(const Value& value, T* to) { *reinterpret_cast<Value*>(to) = value; }

  static T sum(const Value& value) {
    const auto* lanes = reinterpret_cast<const T*>(&value);
    using Half = Pack<Count / 2, T>;
    return Half::sum(Half::load(lanes) + Half::load(lanes + Count / 2));
  }
};

template <class T>
struct Pack<1, T> {
  using Value = T;

  static Value load(const T* from) { return *from; }
  static void store(Value value, T* to) { *to = value; }
  static T sum(Value value) { return value; }
};

}  // namespace spotwise

/// Unrolls the next loop whole, so that the arrays that it indexes can live in registers.
#ifdef __CUDACC__
#define SPOTWISE_UNROLL
#else
#define SPOTWISE_UNROLL _Pragma("GCC unroll 16")
#endif

#pragma once
#include <utility>

#include "base/index.hpp"

/// Unrolls the next loop whole, so that the arrays that it indexes can live in registers.
#ifdef __CUDACC__
#define SPOTWISE_UNROLL
#else
#define SPOTWISE_UNROLL _Pragma("GCC unroll 32")
#endif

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

  /// The sums of `Number` values, a power of two up to Count, side by side and then repeated. They share their
  /// shuffles, which makes each a third as dear as a sum().
  template <int Number>
  static Value sums(const Value* values) {
    Value all = fold<Number>(values);
    for (int left = Count / Number; left > 1; left /= 2) all = add_pairs(all, all);
    return all;
  }

  /// Of a square of `Count` values.
  static void transpose(Value* values) {
    SPOTWISE_UNROLL
    for (int round = 1; round < Count; round *= 2) {
      Value dealt[Count];
      SPOTWISE_UNROLL
      for (int i = 0; i < Count / 2; ++i) {
        dealt[i] = alternate<0>(values[2 * i], values[2 * i + 1], EachLane());
        dealt[Count / 2 + i] = alternate<1>(values[2 * i], values[2 * i + 1], EachLane());
      }
      SPOTWISE_UNROLL
      for (int i = 0; i < Count; ++i) values[i] = dealt[i];
    }
  }

 private:
  using EachLane = std::make_index_sequence<Count>;

  /// Every other lane from `First` on, of `a` and then of `b`.
  template <int First, std::size_t... Lane>
  static Value alternate(const Value& a, const Value& b, std::index_sequence<Lane...> /*lanes*/) {
#if defined(__clang__) || defined(__CUDACC__)
    return Value{(2 * Lane < Count ? a : b)[2 * Lane % Count + First]...};
#else  // GCC would often make that lane by lane
    return __builtin_shuffle(a, b, decltype(a < b){2 * Lane + First...});
#endif
  }

  static Value add_pairs(const Value& a, const Value& b) {
    return alternate<0>(a, b, EachLane()) + alternate<1>(a, b, EachLane());
  }

  template <int Number>
  static Value fold(const Value* values) {
    if constexpr (Number == 1) {
      return values[0];
    } else {
      return add_pairs(fold<Number / 2>(values), fold<Number / 2>(values + Number / 2));
    }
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

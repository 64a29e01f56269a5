#pragma once
#include "base/index.hpp"

namespace spotwise {

/// c (m × n) = a (m × k) · b (k × n). Rows lie a pitch apart, and only `a` may have its columns apart too.
template <class T>
struct Product {
  Index m;
  Index n;
  Index k;
  const T* a;
  Index a_pitch;
  Index a_step;
  const T* b;
  Index b_pitch;
  T* c;
  Index c_pitch;
};

/// On the calling thread, with the widest SIMD that the processor has. Eigen's products keep to the baseline that the
/// program is compiled for, and take several times as long. Each sum runs in order, so a row of c does not depend on
/// the others. For float and double.
template <class T>
void multiply_on_host(const Product<T>& product);

}  // namespace spotwise

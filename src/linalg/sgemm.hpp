#pragma once
#include <vector>

#include "spotwise/core/index.hpp"

namespace spotwise {

struct Operand {
  const Real* data;
  Index pitch;
  bool transposed = false;
};

/// c (m × n) = a (m × k) · b (k × n), all row-major and in the kernels' memory.
struct Product {
  Index m;
  Index n;
  Index k;
  Operand a;
  Operand b;
  Real* c;
  Index c_pitch;
};

/// Works out independent products with the one library that the build chose: oneDNN or cuBLAS.
void run_products(const std::vector<Product>& products);

}  // namespace spotwise

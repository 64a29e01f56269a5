#pragma once
#include <vector>

#include "base/index.hpp"

namespace spotwise {

struct Operand {
  Real* data;
  Index pitch;
  Index step;  ///< From one product's matrix to the next's.
  bool transposed = false;
};

/// `count` products c (m × n) = a (m × k) · b (k × n), all row-major and in the kernels' memory.
struct Products {
  Index count;
  Index m;
  Index n;
  Index k;
  Operand a;
  Operand b;
  Operand c;
};

/// Works out independent products with the one library that the build chose: oneDNN or cuBLAS.
void run_products(const std::vector<Products>& batches);

}  // namespace spotwise

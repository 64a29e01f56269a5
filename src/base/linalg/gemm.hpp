#pragma once
#include "base/views.hpp"

// Dense products. On CPUs each block of rows is one single-threaded library call, whose shape does not depend on the
// number of threads or ranks; so neither do the result's bits. Any matrix may be a column slice.
namespace spotwise {

/// c = a · b
void multiply(const Matrix& a, const Matrix& b, const Matrix& c, Index block_rows);

/// c = a · bᵀ
void multiply_by_transpose(const Matrix& a, const Matrix& b, const Matrix& c, Index block_rows);

/// Row k of `products` = aᵀ · b over block k's rows alone, flattened by rows. BlockSums adds these up.
void multiply_blocks_transposed(const Matrix& a, const Matrix& b, const Matrix& products, Index block_rows);

}  // namespace spotwise

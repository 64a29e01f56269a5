#include "base/linalg/gemm.hpp"

#include "base/linalg/sgemm.hpp"

namespace spotwise {
namespace {

/// `describe(first_row, blocks, rows_in_each)` gives a batch: one for the full blocks, and one for a short last block.
template <class Describe>
void run_by_blocks(Index rows, Index block_rows, const Describe& describe) {
  const Index full = rows / block_rows;
  std::vector<Products> batches;
  if (full > 0) batches.push_back(describe(0, full, block_rows));
  if (rows % block_rows > 0) batches.push_back(describe(full * block_rows, 1, rows % block_rows));
  Kokkos::Profiling::pushRegion("spotwise::linalg::products");
  run_products(batches);
  Kokkos::Profiling::popRegion();
}

Operand blocks_of(const Matrix& m, Index first_row, Index block_rows, bool transposed = false) {
  return {row_of(m, first_row), pitch(m), block_rows * pitch(m), transposed};
}

void multiply_rows(const Matrix& a, Operand b, const Matrix& c, Index block_rows) {
  run_by_blocks(num_rows(a), block_rows, [&](Index first, Index count, Index rows) {
    return Products{
        count, rows, num_columns(c), num_columns(a), blocks_of(a, first, rows), b, blocks_of(c, first, rows)};
  });
}

}  // namespace

void multiply(const Matrix& a, const Matrix& b, const Matrix& c, Index block_rows) {
  multiply_rows(a, {b.data(), pitch(b), 0}, c, block_rows);
}

void multiply_by_transpose(const Matrix& a, const Matrix& b, const Matrix& c, Index block_rows) {
  multiply_rows(a, {b.data(), pitch(b), 0, true}, c, block_rows);
}

void multiply_blocks_transposed(const Matrix& a, const Matrix& b, const Matrix& products, Index block_rows) {
  run_by_blocks(num_rows(a), block_rows, [&](Index first, Index count, Index rows) {
    const Operand results{row_of(products, first / block_rows), num_columns(b), pitch(products)};
    return Products{
        count,  num_columns(a), num_columns(b), rows, blocks_of(a, first, rows, true), blocks_of(b, first, rows),
        results};
  });
}

}  // namespace spotwise

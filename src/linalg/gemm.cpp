#include "spotwise/linalg/gemm.hpp"

#include "sgemm.hpp"

namespace spotwise {
namespace {

/// Wide products are also cut by columns, so that a batch of a few blocks has work for more than a few threads.
constexpr Index tile_columns = 512;

void add_tiles(const Product& whole, std::vector<Product>& products) {
  for_each_piece({0, whole.n}, tile_columns, [&](Range columns) {
    Product& tile = products.emplace_back(whole);
    tile.n = columns.size();
    tile.b.data += columns.begin * (whole.b.transposed ? whole.b.pitch : 1);
    tile.c += columns.begin;
  });
}

void multiply_rows(const Matrix& a, Operand b, const Matrix& c, Index block_rows) {
  std::vector<Product> products;
  for_each_piece({0, num_rows(a)}, block_rows, [&](Range rows) {
    const Operand block{row_of(a, rows.begin), pitch(a)};
    add_tiles({rows.size(), num_columns(c), num_columns(a), block, b, row_of(c, rows.begin), pitch(c)}, products);
  });
  run_products(products);
}

}  // namespace

void multiply(const Matrix& a, const Matrix& b, const Matrix& c, Index block_rows) {
  multiply_rows(a, {b.data(), pitch(b)}, c, block_rows);
}

void multiply_by_transpose(const Matrix& a, const Matrix& b, const Matrix& c, Index block_rows) {
  multiply_rows(a, {b.data(), pitch(b), true}, c, block_rows);
}

void multiply_blocks_transposed(const Matrix& a, const Matrix& b, const Matrix& products, Index block_rows) {
  std::vector<Product> tiles;
  for_each_piece({0, num_rows(a)}, block_rows, [&](Range rows) {
    const Operand left{row_of(a, rows.begin), pitch(a), true};
    const Operand right{row_of(b, rows.begin), pitch(b)};
    Real* product = row_of(products, rows.begin / block_rows);
    add_tiles({num_columns(a), num_columns(b), rows.size(), left, right, product, num_columns(b)}, tiles);
  });
  run_products(tiles);
}

}  // namespace spotwise

#include "base/kept_entries.hpp"
#include "base/linalg/gemm.hpp"
#include "base/linalg/host_products.hpp"
#include "base/linalg/sparse_ops.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

TEST(Gemm, MatchesTheSerialProductAcrossBlocksPanelsAndSlices) {
  const Table a = random_table(21, 13, 1);
  const Table b = random_table(13, 530, 2);
  const Matrix padded_a = slice_columns(to_device("a", a, 16), {0, 13});
  const Matrix c = slice_columns(Matrix("c", 21, 540), {4, 534});
  multiply(padded_a, to_device("b", b), c, 8);
  EXPECT_TRUE(close(to_host(c), product(a, b)));
  const Table other = random_table(530, 13, 3);
  multiply_by_transpose(padded_a, to_device("other", other), c, 8);
  EXPECT_TRUE(close(to_host(c), product(a, transpose(other))));
}

TEST(HostProduct, MatchesTheSerialProductAtEveryShapeOfTile) {
  for (Index n = 1; n <= 100; ++n) {
    const Index m = 1 + n % 13;
    const Table a = random_table(m, 5, n);
    const Table b = random_table(5, n, 2);
    const Table turned = transpose(a);
    Table c(m, n);
    multiply_on_host<Real>({m, n, 5, turned.values.data(), 1, m, b.values.data(), n, c.values.data(), n});
    EXPECT_TRUE(close(c, product(a, b))) << n;
  }
}

TEST(KeptEntries, AreThoseOfTheColumnsThatGetANumber) {
  const Table counts = tabulate(300, 300, [](Index i, Index g) { return g < i ? 1 + (i + g) % 7 : 0; });
  // Whole words of entries are kept, and then a few of each.
  std::vector<SmallIndex> renumbered(counts.columns, -1);
  std::vector<Index> kept;
  for (Index g = 0; g < counts.columns; g += g < 140 ? 1 : 3) {
    renumbered[g] = static_cast<SmallIndex>(kept.size());
    kept.push_back(g);
  }
  const SparseRows expected =
      to_sparse(tabulate(counts.rows, std::ssize(kept), [&](Index i, Index j) { return counts(i, kept[j]); }));
  const SparseRows found = renumber_columns(to_sparse(counts), renumbered, std::ssize(kept));
  EXPECT_EQ(found.offsets, expected.offsets);
  EXPECT_EQ(found.columns, expected.columns);
  EXPECT_EQ(found.values, expected.values);
  for (Index i = 0; i < counts.rows; ++i) EXPECT_EQ(sum_entries(counts.row(i)), row_sum(counts, i));
}

TEST(Gemm, GivesEachBlockItsOwnTransposedProduct) {
  const Table a = random_table(21, 5, 4);
  const Table b = random_table(21, 520, 5);
  const Matrix products("products", 3, 5 * 520);
  multiply_blocks_transposed(to_device("a", a), to_device("b", b), products, 8);
  for (Index block = 0; block < 3; ++block) {
    const Range rows = fixed_piece({0, 21}, 8, block);
    EXPECT_TRUE(close(to_host(slice_rows(products, {block, block + 1})).values,
                      product(transpose(rows_in(a, rows)), rows_in(b, rows))));
  }
}

TEST(SparseOps, NormaliseAndCompressMatchTheSerialVersions) {
  const Table counts = random_counts(30, 48, 6, 0.9);
  const SparseRows sparse = to_sparse(counts);
  for_each_simd_width([&] {
    const auto normalised = [&](Real total, RowScale scale) {
      SparseRows rows = sparse;
      device::copy(rows.values.data(), normalise_rows(borrow(sparse), total, scale).values.data(),
                   rows.values.size() * sizeof(Real));
      return to_dense(rows);
    };
    EXPECT_TRUE(close(normalised(100, RowScale::logarithmic), log_normalised(counts, 100)));
    EXPECT_TRUE(close(normalised(1, RowScale::linear), rows_to_one(counts)));
    const SparseRows again = to_host(compress(to_device("dense", counts)));
    EXPECT_EQ(again.offsets, sparse.offsets);
    EXPECT_TRUE(close(to_dense(again), counts, 0));
  });
}

TEST(SparseOps, ColumnMomentsCountTheZerosAndPool) {
  const Table counts = random_counts(50, 7, 7);
  const auto moments_of = [&](Range rows) {
    const Layout layout(world(), rows.size(), 8);
    const SparseRows own = to_sparse(rows_in(rows_in(counts, rows), layout.own()));
    return column_moments(layout, borrow(own));
  };
  for (const ColumnMoments& moments :
       {moments_of({0, 50}), pool_moments({moments_of({0, 11}), moments_of({11, 50})})}) {
    for (Index j = 0; j < 7; ++j) {
      const Table terms =
          tabulate(3, 50, [&](Index power, Index i) { return counts(i, j) > 0 ? std::pow(counts(i, j), power) : 0; });
      EXPECT_NEAR(moments.detected[j], row_sum(terms, 0) / 50, 1e-9);
      EXPECT_NEAR(moments.mean[j], row_sum(terms, 1) / 50, 1e-9);
      EXPECT_NEAR(moments.mean_square[j], row_sum(terms, 2) / 50, 1e-9);
    }
  }
}

}  // namespace
}  // namespace spotwise::test

#include "methods/nn/first_guess.hpp"

#include "support.hpp"

namespace spotwise::test {
namespace {

TEST(FirstGuess, ItsFeaturesAndCorrectionMatchTheSerialVersions) {
  constexpr Index spots = 21;
  constexpr Index types = 19;
  const Table counts = tabulate(spots, 40, [](Index i, Index g) { return g < 2 * i ? 1 + g % 3 : 0; });
  const SparseRows sparse = to_sparse(counts);
  const Table guess = random_fractions(spots, types, 1);
  const Table corrections = random_fractions(spots, types, 2);
  for_each_simd_width([&] {
    const Matrix features = allocate_matrix("features", spots, types + 1);
    describe_guess(borrow(sparse), to_device("guess", guess), 30, features);
    EXPECT_TRUE(close(to_host(features), tabulate(spots, types + 1, [&](Index i, Index k) {
                        return k < types ? 2 * (std::sqrt(guess(i, k)) - 1 / std::sqrt(types))
                                         : std::log(std::max(row_sum(counts, i), 1.0) / 30);
                      })));
    const Matrix fractions = to_device("fractions", corrections);
    correct_guess(to_device("guess", guess), fractions);
    EXPECT_TRUE(close(to_host(fractions), rows_to_one(tabulate(spots, types, [&](Index i, Index k) {
                        return corrections(i, k) * (guess(i, k) + 0.01);
                      }))));
  });
}

}  // namespace
}  // namespace spotwise::test

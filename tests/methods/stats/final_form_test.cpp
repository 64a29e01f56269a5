#include "methods/stats/final_form.hpp"

#include "base/session.hpp"
#include "support.hpp"

namespace spotwise {
namespace {

TEST(FinalForm, RoundedRowsStayNearAndSumToOne) {
  const Call call(test::context());
  for (const Index types : {2, 38, 300}) {
    Table given = test::random_fractions(20, types, 1);
    std::fill_n(&given(1, 0), types, 1 / static_cast<Real>(types));  // whose errors all go one way
    std::vector<Real> totals(given.rows, 5);
    totals[0] = 0;
    std::vector<Index> order = indices_of({0, types});
    std::ranges::reverse(order);
    test::for_each_simd_width([&] {
      Table rounded = given;
      EXPECT_TRUE(put_in_final_form(rounded, totals, order, true));
      EXPECT_TRUE(std::isnan(rounded(0, types - 1)));
      for (Index i = 1; i < given.rows; ++i) {
        EXPECT_EQ(test::row_sum(rounded, i), 1);
        for (Index k = 0; k < types; ++k) {
          EXPECT_NEAR(rounded(i, k), given(i, order[k]), 1 / fraction_steps + given(i, order[k]) / 64);
          EXPECT_EQ(std::fmod(rounded(i, k), 1 / fraction_steps), 0);
        }
      }
      rounded(3, 1) = NAN;
      EXPECT_FALSE(put_in_final_form(rounded, totals, order, true));
    });
  }
}

}  // namespace
}  // namespace spotwise

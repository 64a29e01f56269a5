#include "methods/calibrate/slice_factors.hpp"

#include "support.hpp"

namespace spotwise::test {
namespace {

TEST(SliceFactors, FindEfficienciesAndLeaveCompositionAlone) {
  constexpr Index genes = 600;
  const Table noise = random_table(3, genes, 1, 0.5, 1.5);
  const Table profiles = tabulate(3, genes, [&](Index k, Index g) { return noise(k, g) * (g % 3 == k ? 20 : 1); });
  const Table pooled = split_among_types(mix_profiles({300, 300, 400}, profiles),
                                         {rows_to_one(profiles), Table(3, genes), {500, 500, 500}}, {});
  std::vector<double> totals = mix_profiles({800, 150, 50}, profiles);
  EXPECT_THAT(slice_efficiencies(totals, pooled), testing::Each(testing::FloatNear(1, 0.01)));

  const Table efficiencies = random_table(1, genes, 2, 0.5, 1.5);
  for (Index g = 0; g < genes; ++g) totals[g] *= efficiencies(0, g);
  EXPECT_TRUE(close(slice_efficiencies(totals, pooled), efficiencies, 0.08));
  EXPECT_THAT(slice_efficiencies(std::vector<double>(genes), pooled), testing::Each(testing::FloatNear(1, 0.01)));
  EXPECT_THAT(slice_efficiencies(totals, Table(3, genes)), testing::Each(1));
}

}  // namespace
}  // namespace spotwise::test

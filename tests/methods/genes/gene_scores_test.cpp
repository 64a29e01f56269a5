#include "methods/genes/gene_scores.hpp"

#include "data/cells.hpp"
#include "support.hpp"

namespace spotwise::test {
namespace {

using testing::ElementsAre;

TEST(DropoutScores, MeasureHowFarAGeneLiesAboveTheCurve) {
  ColumnMoments moments;
  moments.rows = 1000;
  const auto add = [&](double mean, double k) {
    moments.mean.push_back(mean);
    moments.mean_square.push_back(mean + 2 * mean * mean);
    moments.detected.push_back(mean / (mean + k));
  };
  add(4, 20);
  add(4, 0.5);
  add(4, 0);  // always seen
  add(0, 2);  // never seen
  for (int g = 1; g <= 2000; ++g) add(0.005 * g, 2);
  const std::vector<double> scores = dropout_scores(moments);
  const double relative_error = std::hypot(std::sqrt(20.0 / 1000) / 4, std::sqrt(5.0 / 36 / 1000) / (5.0 / 6));
  EXPECT_NEAR(scores[0], std::log(20.0 / 2) / -std::log(1 - relative_error), 0.1);
  EXPECT_LT(scores[1], -10);
  EXPECT_EQ(scores[2], -HUGE_VAL);
  EXPECT_EQ(scores[3], -HUGE_VAL);
  EXPECT_NEAR(scores[500], 0, 0.05);
  EXPECT_THAT(best_genes(scores, 1), ElementsAre(0));
}

TEST(MarkerScores, GiveEveryTypeItsTurn) {
  Table shares(2, 5);
  shares.values = {0.4, 0.3, 0.2, 0.05, 0.05, 0.01, 0.02, 0.2, 0.37, 0.4};
  EXPECT_THAT(marker_scores(shares, 5), ElementsAre(0, -1, -2, -1, 0));
  EXPECT_THAT(best_genes(marker_scores(shares, 3), 3), ElementsAre(0, 1, 4));
}

TEST(AnovaScores, AreTheShareOfVarianceBetweenGroups) {
  const ColumnMoments low{10, {0, 1, 3}, {1, 2, 9}, {1, 1, 1}};
  const ColumnMoments high{10, {2, 1, 3}, {5, 2, 9}, {1, 1, 1}};
  EXPECT_THAT(anova_scores({low, high}), ElementsAre(0.5, 0, -HUGE_VAL));
}

TEST(KeepGenes, RescalesTheMeansAndDropsEmptiedCellsButNoType) {
  Table counts(3, 3);
  counts.values = {1, 2, 0, 0, 4, 0, 0, 5, 0};
  Table shares(2, 3);
  shares.values = {0.25, 0.5, 0.25, 0, 1, 0};
  const Cells kept = keep_genes({{"a", "b"}, {2, 1}, {8, 5}, shares, to_sparse(counts), {0, 2, 3}}, std::vector{0, 2});
  EXPECT_THAT(kept.type_offsets, ElementsAre(0, 1, 2));
  EXPECT_THAT(to_dense(kept.counts).values, ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(kept.mean_shares.values, ElementsAre(0.5, 0.5, 0, 0));
  EXPECT_THAT(kept.mean_depths, ElementsAre(4, 0));
}

}  // namespace
}  // namespace spotwise::test

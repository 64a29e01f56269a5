#include "methods/calibrate/mixed_model.hpp"

#include "marked_types.hpp"

namespace spotwise::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

DoubleTable sums_of(const Table& mixtures, const Table& profiles, const std::function<double(Index)>& efficiency) {
  const Table mixed = product(mixtures, profiles);
  DoubleTable sums(mixed.rows, mixed.columns);
  for (Index m = 0; m < mixed.rows; ++m) {
    for (Index g = 0; g < mixed.columns; ++g) sums(m, g) = std::round(1e5 * mixed(m, g) * efficiency(g));
  }
  return sums;
}

ReferenceProfiles exactly(const Table& shares) {
  return {shares, Table(shares.rows, shares.columns), std::vector<Real>(shares.rows, 1000)};
}

/// Type 0 is 70% of them.
Table skewed_mixtures() {
  Table mixtures(4, 3);
  mixtures.values = {0.98, 0.01, 0.01, 0.5, 0.48, 0.02, 0.5, 0.1, 0.4, 0.82, 0.13, 0.05};
  return mixtures;
}

MixedFit fit_sums(const DoubleTable& sums, const ReferenceProfiles& reference, const MixedModelOptions& options) {
  return MixedModel(reference, options).fit(sums);
}

TEST(MixedModel, OneSumGivesItsCompositionDespiteAWildGene) {
  const Table profiles = marked_profiles();
  const Table mixture = tabulate(1, 3, [](Index, Index k) { return std::array{0.6, 0.3, 0.1}[k]; });
  const MixedFit fit =
      fit_sums(sums_of(mixture, profiles, [](Index g) { return g == 2 ? 1000 : 1; }), exactly(profiles), {});
  EXPECT_THAT(fit.composition, Pointwise(FloatNear(0.015), mixture.values));
  EXPECT_LT(fit.platform_sd, 0.1);
}

TEST(MixedModel, MeasuresThePlatformsSpread) {
  const Table profiles = marked_profiles();
  const Table effects = random_table(1, profiles.columns, 3, -std::sqrt(3), std::sqrt(3));  // of variance 1
  for (const double sd : {0.0, 0.5, 1.0}) {
    const DoubleTable sums =
        sums_of(skewed_mixtures(), profiles, [&](Index g) { return std::exp(sd * effects(0, g)); });
    const MixedFit fit = fit_sums(sums, exactly(profiles), {});
    EXPECT_NEAR(fit.platform_sd, sd, 0.05 + 0.25 * sd);
    EXPECT_NEAR(fit.composition[0], 0.7, 0.05);
  }
}

TEST(MixedModel, ClustersShowMoreOfADominantTypeWhoseMarkersThePlatformHides) {
  const Table profiles = marked_profiles();
  const auto found = [&](const Table& mixtures) {
    const auto hiding = [](Index g) { return g % marker_period == 0 ? 0.25 : g % marker_period < 3 ? 2 : 1; };
    return fit_sums(sums_of(mixtures, profiles, hiding), exactly(profiles), {}).composition[0];
  };
  EXPECT_GT(found(skewed_mixtures()), found(product(Table(1, 4, 0.25), skewed_mixtures())) + 0.1);
}

TEST(MixedModel, AShiftGoesToTheTypeThatHasIt) {
  const Table profiles = marked_profiles();
  Table shifted = profiles;
  shifted(1, 5) *= 1.8F;
  const MixedFit fit = fit_sums(sums_of(skewed_mixtures(), shifted, [](Index) { return 1; }), exactly(profiles), {});
  const auto gain = [&](Index k) { return fit.profiles(k, 5) / profiles(k, 5); };
  EXPECT_GT(gain(1), 1.05 * std::max(gain(0), gain(2)));
}

TEST(MixedModel, TwoCopiesOfATypeGetOneProfileWhateverItsStates) {
  const Table marked = marked_profiles();
  const Table noise = random_table(3, marked.columns, 5, 0.97, 1.03);
  const Table copies = tabulate(3, marked.columns, [&](Index k, Index g) { return marked(k / 2, g) * noise(k, g); });
  const Table changes = random_table(3, marked.columns, 6, 0.6, 1.6);
  const Table states = tabulate(3, marked.columns, [&](Index k, Index g) { return copies(k, g) * changes(k, g); });
  const Table found =
      fit_sums(sums_of(skewed_mixtures(), states, [](Index) { return 1; }), exactly(copies), {}).profiles;
  for (Index g = 0; g < marked.columns; ++g) EXPECT_NEAR(found(0, g) / found(1, g), 1, 0.08);
}

TEST(MixedModel, EmptyClustersAreIgnored) {
  const Table profiles = marked_profiles();
  const DoubleTable sums = sums_of(skewed_mixtures(), profiles, [](Index) { return 1; });
  DoubleTable padded = sums;
  padded.values.resize(++padded.rows * padded.columns);
  EXPECT_EQ(fit_sums(padded, exactly(profiles), {}).profiles.values,
            fit_sums(sums, exactly(profiles), {}).profiles.values);
  EXPECT_THAT(fit_sums(DoubleTable(2, sums.columns), exactly(profiles), {}).composition,
              testing::Each(FloatNear(1.F / 3, 1e-6)));
}

TEST(Profiles, FewCountsLeaveAGeneLessSurelyOff) {
  Table shares(3, 2);
  shares.values = {1, 0, 1, 0, 0.5, 0.5};
  const ReferenceProfiles smooth = smooth_profiles({{"a", "b", "c"}, {2, 2000, 50}, {10, 10, 10}, shares, {}, {}});
  EXPECT_GT(smooth.shares(0, 1), 1.5 * smooth.shares(1, 1));
  EXPECT_GT(smooth.shares(1, 1), 0);
  EXPECT_NEAR(smooth.shares(2, 1), 0.5, 0.01);
  EXPECT_GT(smooth.variance(0, 0), 100 * smooth.variance(1, 0));
}

TEST(Profiles, InformativeGenesAreCommonAndUnlikeBetweenTypes) {
  Table shares(2, 3);
  shares.values = {0.3, 1e-5, 0.1, 0.3, 1e-7, 0.001};
  EXPECT_THAT(informative_genes(shares, 2), testing::ElementsAre(2, 1));
}

}  // namespace
}  // namespace spotwise::test

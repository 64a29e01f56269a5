#include "methods/study/presence.hpp"

#include <algorithm>
#include <cmath>

namespace spotwise {
namespace {

using Fits = std::vector<ReplicateFit>;

constexpr Index fewest_replicates = 2;  ///< Of a condition, with spots rich in the type; or all, if it has fewer.

// Other neighbours leave other counts in a type's cells. A shift is the share of all cells that change their type.
constexpr double harmless_shift = 0.15;
constexpr double bias_per_shift = 0.7;

constexpr double harmless_spread = 1.15;
constexpr double spread_per_score = 0.65;  ///< Of the markers' sums, which show a real response more sharply.
constexpr double full_octaves = 0.5;       ///< Of the change in abundance, from which all of the excess is allowed for.
constexpr double excess_power = 1.5;       ///< As some genes are moved much more than most.

template <class Values>
double mean_of(const Design& design, const Fits& fits, Values ReplicateFit::*values, Index type, Index condition) {
  double sum = 0;
  for (std::size_t r = 0; r < fits.size(); ++r)
    sum += design.replicates[r].condition == condition ? (fits[r].*values)[type] : 0;
  return sum / static_cast<double>(std::ranges::count(design.replicates, condition, &Replicate::condition));
}

double mean_fraction(const Design& design, const Fits& fits, Index type, Index condition) {
  return mean_of(design, fits, &ReplicateFit::mean_fractions, type, condition);
}

/// From the ratios to another condition. Cells that are only rarer still fill their spots, and misread ones do not.
bool are_traces(double fraction_ratio, double purity_ratio) {
  return purity_ratio < std::min(0.6, 0.85 - 0.7 * fraction_ratio);
}

/// Of the scores over a standard normal's, at the median or the eighth decile. A higher one would feel real changes.
double spread_of(std::vector<double> scores) {
  constexpr double eighth_decile = 1.2816;
  if (scores.empty()) return 1;
  std::ranges::sort(scores);
  return std::max(scores[scores.size() / 2] / median_deviate, scores[scores.size() * 8 / 10] / eighth_decile);
}

}  // namespace

const char* why_absent(const Design& design, const Fits& fits, Index type, Index condition) {
  const Index members = std::ranges::count(design.replicates, condition, &Replicate::condition);
  const double having = static_cast<double>(members) * mean_of(design, fits, &ReplicateFit::present, type, condition);
  if (std::llround(having) < std::min(members, fewest_replicates))
    return "too few replicates of a condition have spots rich in this type";
  const auto fraction = [&](Index c) { return mean_fraction(design, fits, type, c); };
  const auto purity = [&](Index c) { return mean_of(design, fits, &ReplicateFit::purities, type, c); };
  for (Index other = 0; other < std::ssize(design.conditions); ++other) {
    if (are_traces(fraction(condition) / fraction(other), purity(condition) / purity(other)))
      return "one condition has only traces of this type, which may be other cells misread";
  }
  return nullptr;
}

void allow_for_misreading(const Design& design, const Fits& fits, const Contrast& contrast,
                          const CompositionChange& sums, std::vector<GeneTest>& tests) {
  std::vector<std::vector<double>> scores(fits[0].shares.rows);
  for (const GeneTest& test : tests)
    scores[test.fit->type].push_back(std::abs(test.change.difference) / test.change.error);
  std::vector<double> factors;
  double shift = 0;
  for (Index t = 0; t < std::ssize(scores); ++t) {
    const double real = std::max(harmless_spread, spread_per_score * std::max(sums.scores(t), sums.scores.mean()));
    const double before = mean_fraction(design, fits, t, contrast.from);
    const double after = mean_fraction(design, fits, t, contrast.to);
    shift += std::abs(after - before) / 2;
    const double power = excess_power * std::min(1.0, std::abs(std::log2(after / before)) / full_octaves);
    factors.push_back(std::pow(std::max(1.0, spread_of(std::move(scores[t])) / real), power));
  }
  const double bias = bias_per_shift * std::max(0.0, shift - harmless_shift);
  for (GeneTest& test : tests)
    test.change.error =
        std::hypot(factors[test.fit->type] * test.change.error, bias * test.fit->level / test.fit->derivative());
}

}  // namespace spotwise

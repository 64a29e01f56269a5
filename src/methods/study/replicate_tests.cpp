#include "methods/study/replicate_tests.hpp"

#include <algorithm>
#include <numeric>

#include "base/host_tasks.hpp"
#include "methods/genes/gene_scores.hpp"
#include "methods/study/unmix_types.hpp"

namespace spotwise {
namespace {

using Fits = std::vector<ReplicateFit>;

// What is worth testing.
constexpr double least_share = 5e-5;
constexpr double fewest_standard_errors = 5;
constexpr std::size_t fewest_genes = 10;  ///< Of a type.
constexpr Index fewest_replicates = 2;    ///< Of a condition, with spots rich in the type; or all, if it has fewer.

// A replicate's median ratio is taken over the best measured genes, and held within bounds.
constexpr Index scaling_genes = 500;
constexpr double least_scaling = 0.5;
constexpr double most_scaling = 2.0;

// The donors' spread is chosen from a geometric series.
constexpr int spread_candidates = 15;
constexpr double least_donor_spread = 0.02;
constexpr double spread_step = 1.3;

/// This much of one type's change may show in another, as the fractions are not exact.
constexpr double spillover_share = 0.1;
/// Of what unmix_types() takes out, as the blend is not quite one rule for all genes.
constexpr double blend_error = 0.3;
/// A gene's noisiness is drawn towards 1 as if by so many more types.
constexpr int noisiness_prior_types = 4;
constexpr double fold_change_floor = 0.05;  ///< Of a pair's level, under either condition.
constexpr double logit_offset = 1e-4;       ///< Keeps the logit of an absent type finite.
constexpr Index task_pairs = 256;

/// A gene in a type.
struct Pair {
  SmallIndex type;
  SmallIndex gene;
  double level;                  ///< Blind to the conditions.
  double counting;               ///< The median replicate's standard error.
  double variance = 0;           ///< Between replicates, on the stabilised scale.
  double derivative = 0;         ///< Of the share by that scale.
  std::vector<double> scaled{};  ///< Each condition's level on that scale.
  std::vector<double> linear{};
  std::vector<double> unscaled{};  ///< Each contrast's variance, for a `variance` of 1.
};

/// Scales each replicate's profile of a type by its median ratio, and returns the pairs that are worth testing.
void normalise(Fits& fits, SmallIndex t, std::vector<Pair>& pairs, std::vector<Untested>& untested) {
  const Index genes = fits[0].shares.columns;
  const std::vector<double> levels = study_levels(fits, t);
  std::vector<double> errors(genes);  // the level, in standard errors
  for (Index g = 0; g < genes; ++g) {
    double precision = 0;
    for (const ReplicateFit& fit : fits) precision += 1 / fit.variance(t, g);
    errors[g] = levels[g] * std::sqrt(precision);
  }
  const std::vector<SmallIndex> best = best_genes(errors, scaling_genes);
  for (ReplicateFit& fit : fits) {
    std::vector<double> ratios;
    for (const SmallIndex g : best) {
      if (levels[g] > 0) ratios.push_back(fit.shares(t, g) / levels[g]);
    }
    const double factor = ratios.empty() ? 1 : std::clamp(median(ratios), least_scaling, most_scaling);
    for (Index g = 0; g < genes; ++g) {
      fit.shares(t, g) /= factor;
      fit.variance(t, g) /= factor * factor;
    }
  }
  std::vector<double> variances(fits.size());
  for (SmallIndex g = 0; g < genes; ++g) {
    if (levels[g] < least_share || errors[g] < fewest_standard_errors) {
      untested.push_back(
          {g, t, "",
           levels[g] < least_share ? "under 50 counts per million in this type" : "too few counts in this type"});
      continue;
    }
    std::ranges::transform(fits, variances.begin(), [&](const ReplicateFit& fit) { return fit.variance(t, g); });
    pairs.push_back({t, g, levels[g], std::sqrt(median(variances))});
  }
}

/// On a scale that is linear where counting noise rules, and logarithmic where the donors' variation does.
void fit_pairs(const Design& design, const Fits& fits, double donor_spread, std::vector<Pair>& pairs) {
  run_host_tasks({0, std::ssize(pairs)}, task_pairs, [&](Range part) {
    DesignFit model(design);
    std::vector<double> shares(fits.size());
    std::vector<double> scaled(fits.size());
    std::vector<double> weights(fits.size());
    for (Pair& pair : std::span(pairs).subspan(part.begin, part.size())) {
      const double cofactor = pair.counting / donor_spread;
      pair.derivative = std::hypot(cofactor, pair.level);
      for (std::size_t r = 0; r < fits.size(); ++r) {
        shares[r] = fits[r].shares(pair.type, pair.gene);
        scaled[r] = std::asinh(shares[r] / cofactor);
        weights[r] = pair.derivative * pair.derivative /
                     (fits[r].variance(pair.type, pair.gene) + std::pow(donor_spread * pair.level, 2));
      }
      model.set_weights(weights);
      pair.linear = model.fit(shares);
      pair.scaled = model.fit(scaled);
      pair.variance = model.residual_variance() + 1e-12;
      pair.unscaled.clear();
      for (const auto& contrast : design.contrasts) pair.unscaled.push_back(model.variance(contrast));
    }
  });
}

/// Calls `visit` on the pairs of each type that has any.
template <class Visit>
void for_each_type(std::span<const Pair> pairs, const Visit& visit) {
  while (!pairs.empty()) {
    const std::size_t count = std::ranges::upper_bound(pairs, pairs[0].type, {}, &Pair::type) - pairs.begin();
    visit(pairs.first(count));
    pairs = pairs.subspan(count);
  }
}

/// The donors' coefficient of variation under which the genes' variances are most alike.
double choose_donor_spread(const Design& design, const Fits& fits, std::vector<Pair>& pairs) {
  std::pair best{HUGE_VAL, usual_donor_spread};
  for (int step = 0; step < spread_candidates && design.freedom() > 0; ++step) {
    const double candidate = least_donor_spread * std::pow(spread_step, step);
    fit_pairs(design, fits, candidate, pairs);
    double scatter = 0;
    for_each_type(pairs, [&](std::span<const Pair> own) {
      double sum = 0;
      for (const Pair& pair : own) {
        sum += std::log(pair.variance);
        scatter += std::pow(std::log(pair.variance), 2);
      }
      scatter -= sum * sum / static_cast<double>(own.size());
    });
    best = std::min(best, {scatter, candidate});
  }
  return best.second;
}

/// A gene's pairs, and each pair's variance over the mean of its type's.
class Siblings {
 public:
  Siblings(const std::vector<Pair>& pairs, Index types, Index genes) : by_gene_(genes), type_means_(types) {
    for_each_type(pairs, [&](std::span<const Pair> own) {
      for (const Pair& pair : own) {
        type_means_[pair.type] += pair.variance / static_cast<double>(own.size());
        by_gene_[pair.gene].push_back(&pair);
      }
    });
  }

  /// How much noisier than most this gene is in the other types, drawn towards 1.
  [[nodiscard]] double noisiness(const Pair& pair) const {
    double sum = noisiness_prior_types;
    for (const Pair* other : by_gene_[pair.gene])
      sum += other == &pair ? 0 : other->variance / type_means_[other->type];
    return sum / static_cast<double>(by_gene_[pair.gene].size() - 1 + noisiness_prior_types);
  }

  [[nodiscard]] double largest_change(const Pair& pair, Index c, Index d) const {
    double largest = 0;
    for (const Pair* other : by_gene_[pair.gene]) {
      if (other != &pair) largest = std::max(largest, std::abs(other->linear[d] - other->linear[c]));
    }
    return largest;
  }

 private:
  std::vector<std::vector<const Pair*>> by_gene_;
  std::vector<double> type_means_;
};

bool is_present(const Design& design, const Fits& fits, Index type, Index condition) {
  Index members = 0;
  Index having = 0;
  for (std::size_t r = 0; r < fits.size(); ++r) {
    if (design.replicates[r].condition != condition) continue;
    ++members;
    having += fits[r].present[type] ? 1 : 0;
  }
  return having >= std::min(members, fewest_replicates);
}

std::vector<GeneTests::Row> test_type(const Design& design, std::span<const Pair> pairs, const Siblings& siblings,
                                      const std::vector<DoubleTable>& blends, std::size_t contrast) {
  const auto [c, d] = design.contrasts[contrast];
  std::vector<double> variances;
  for (const Pair& pair : pairs) variances.push_back(pair.variance / siblings.noisiness(pair));
  const double freedom =
      design.freedom() > 0 ? moderate_variances(variances, static_cast<double>(design.freedom())) : 0;
  std::vector<GeneTests::Row> rows;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Pair& pair = pairs[i];
    const double floor = fold_change_floor * pair.level;
    GeneTests::Row& row = rows.emplace_back(
        GeneTests::Row{pair.gene, std::log2(std::max(pair.linear[d], floor) / std::max(pair.linear[c], floor))});
    if (freedom == 0) continue;
    const double systematic_error =
        std::hypot(spillover_share * siblings.largest_change(pair, c, d),
                   blend_error * (blends[d](pair.type, pair.gene) - blends[c](pair.type, pair.gene))) /
        pair.derivative;
    row.t = (pair.scaled[d] - pair.scaled[c]) /
            std::sqrt(variances[i] * siblings.noisiness(pair) * pair.unscaled[contrast] +
                      systematic_error * systematic_error);
    row.p = t_test(row.t, freedom);
  }
  return rows;
}

}  // namespace

ExpressionTests test_genes(const Design& design, Fits fits, const std::vector<std::string>& types) {
  ExpressionTests result;
  if (design.contrasts.empty()) return {{}, {{-1, -1, "", "there is only one condition"}}};
  if (design.freedom() == 0)
    result.untested.push_back({-1, -1, "", "no condition has two replicates, so there are only fold changes"});
  const std::vector<DoubleTable> blends = unmix_types(design, fits);
  std::vector<Pair> pairs;
  std::vector<Untested> scarce;
  for (SmallIndex t = 0; t < std::ssize(types); ++t) normalise(fits, t, pairs, scarce);
  fit_pairs(design, fits, choose_donor_spread(design, fits, pairs), pairs);
  const Siblings siblings(pairs, std::ssize(types), fits[0].shares.columns);

  const char* method = design.freedom() == 0 ? "fold change" : design.paired() ? "paired moderated t" : "moderated t";
  for (std::size_t k = 0; k < design.contrasts.size(); ++k) {
    const auto [c, d] = design.contrasts[k];
    const std::string name = design.name_of(design.contrasts[k]);
    const Index first = std::ssize(result.tests);
    for (SmallIndex t = 0; t < std::ssize(types); ++t) {
      const auto own = std::ranges::equal_range(pairs, t, {}, &Pair::type);
      if (!is_present(design, fits, t, c) || !is_present(design, fits, t, d)) {
        result.untested.push_back({-1, t, name, "too few replicates of a condition have spots rich in this type"});
      } else if (own.size() < fewest_genes) {
        result.untested.push_back({-1, t, name, "under 10 genes have enough counts in this type"});
      } else {
        result.tests.push_back(
            {types[t], name, method, test_type(design, {own.begin(), own.end()}, siblings, blends, k)});
      }
    }
    add_q_values(result.tests.data() + first, std::ssize(result.tests) - first);
  }
  result.untested.insert(result.untested.end(), scarce.begin(), scarce.end());
  return result;
}

std::vector<AbundanceTest> test_abundance(const Design& design, const Fits& fits) {
  DesignFit model(design);
  model.set_weights(std::vector<double>(fits.size(), 1));
  std::vector<AbundanceTest> tests;
  std::vector<double> fractions(fits.size());
  std::vector<double> logits(fits.size());
  for (const auto& contrast : design.contrasts) {
    std::vector<double> p;
    for (Index t = 0; t < std::ssize(fits[0].mean_fractions); ++t) {
      for (std::size_t r = 0; r < fits.size(); ++r) {
        fractions[r] = fits[r].mean_fractions[t];
        logits[r] = std::log((fractions[r] + logit_offset) / (1 - fractions[r] + logit_offset));
      }
      const std::vector<double> means = model.fit(fractions);
      const std::vector<double>& levels = model.fit(logits);
      const double error = std::sqrt((model.residual_variance() + 1e-12) * model.variance(contrast));
      p.push_back(design.freedom() > 0 ? t_test((levels[contrast.second] - levels[contrast.first]) / error,
                                                static_cast<double>(design.freedom()))
                                       : NAN);
      tests.push_back({t, design.name_of(contrast), std::max(0.0, means[contrast.first]),
                       std::max(0.0, means[contrast.second]), p.back(), NAN});
    }
    const std::vector<double> q = q_values(p);
    for (std::size_t t = 0; t < q.size(); ++t) tests[tests.size() - q.size() + t].q = q[t];
  }
  return tests;
}

}  // namespace spotwise

#include "methods/study/gene_fits.hpp"

#include <algorithm>

#include "base/host_tasks.hpp"
#include "methods/stats/testing.hpp"
#include "methods/study/design_fit.hpp"

namespace spotwise {
namespace {

using Fits = std::vector<ReplicateFit>;

// What is worth testing.
constexpr double least_share = 5e-5;
constexpr double fewest_standard_errors = 2;

// The donors' spread is chosen from a geometric series, on some of the fits.
constexpr int spread_candidates = 29;
constexpr double least_donor_spread = 0.02;
constexpr double spread_step = 1.14;
constexpr Index spread_fits = 8000;
constexpr double spread_margin = 1.3;  ///< False calls come from the genes that vary more than most.

constexpr double least_noisiness = 0.1;  ///< Of the donors' part of a gene's variance, against the usual.

/// A generalised linear model, by Fisher's scoring. The shares' own arcsinh would be too low where counts are few, so
/// it only gives the start.
void fit_gene(const Fits& fits, const StudyLevels& levels, double donor_spread, DesignFit& model, GeneFit& gene) {
  constexpr int steps = 3;
  constexpr double longest_step = 10;
  std::vector<double> scaled(fits.size());
  std::vector<double> weights(fits.size());
  for (int step = 0; step <= steps; ++step) {
    for (Index r = 0; r < std::ssize(fits); ++r) {
      const double share = fits[r].shares(gene.type, gene.gene);
      const double fitted = step == 0 ? 0 : scaled[r] - model.residuals()(r) / std::sqrt(weights[r]);
      const double mean = step == 0 ? gene.level : gene.cofactor * std::sinh(fitted);
      const double derivative = std::sqrt(gene.cofactor * gene.cofactor + mean * mean);
      const double counting =
          fits[r].variance(gene.type, gene.gene) * levels.variance_factor(gene.type, gene.gene, mean);
      weights[r] = derivative * derivative / (counting + std::pow(donor_spread * mean, 2));
      scaled[r] = step == 0 ? std::asinh(share / gene.cofactor)
                            : fitted + std::clamp((share - mean) / derivative, -longest_step, longest_step);
    }
    model.set_weights(weights);
    model.fit(scaled);
  }
}

void fit_with_spread(const Design& design, const Fits& fits, const StudyLevels& levels, double donor_spread,
                     std::vector<GeneFit>& genes) {
  run_host_tasks({0, std::ssize(genes)}, 256, [&](Range part) {
    DesignFit model(design);
    for (GeneFit& gene : std::span(genes).subspan(part.begin, part.size())) {
      gene.cofactor = gene.counting / donor_spread;
      gene.donor_share = std::pow(gene.level / gene.derivative(), 2);
      fit_gene(fits, levels, donor_spread, model, gene);
      gene.variance = model.residual_variance() + 1e-12;
      gene.changes.clear();
      for (const Contrast& contrast : design.contrasts)
        gene.changes.push_back({model.at(contrast.before), model.at(contrast.after), model.variance(contrast)});
      const Eigen::VectorXf residuals = model.residuals().normalized().cast<Real>();
      gene.residuals.assign(residuals.begin(), residuals.end());
    }
  });
}

template <class Visit>
void for_each_type(std::span<GeneFit> genes, const Visit& visit) {
  while (!genes.empty()) {
    const std::size_t count = std::ranges::upper_bound(genes, genes[0].type, {}, &GeneFit::type) - genes.begin();
    visit(genes.first(count));
    genes = genes.subspan(count);
  }
}

/// The donors' coefficient of variation under which the genes' variances are most alike.
double choose_donor_spread(const Design& design, const Fits& fits, const StudyLevels& levels,
                           const std::vector<GeneFit>& all) {
  std::vector<GeneFit> some;
  const Index stride = divide_up(std::ssize(all), spread_fits);
  std::ranges::copy_if(all, std::back_inserter(some), [&](const GeneFit& gene) { return gene.gene % stride == 0; });
  std::pair best{HUGE_VAL, usual_donor_spread};
  for (int step = 0; step < spread_candidates; ++step) {
    const double candidate = least_donor_spread * std::pow(spread_step, step);
    fit_with_spread(design, fits, levels, candidate, some);
    double scatter = 0;
    for_each_type(some, [&](std::span<const GeneFit> own) {
      double sum = 0;
      for (const GeneFit& gene : own) {
        sum += std::log(gene.variance);
        scatter += std::pow(std::log(gene.variance), 2);
      }
      scatter -= sum * sum / static_cast<double>(own.size());
    });
    best = std::min(best, {scatter, candidate});
  }
  return best.second;
}

/// The variance to expect of each fit, against its type's mean. A gene that varies between donors in the other types
/// does so in this one too, and they show that the better, the less counting noise they have.
std::vector<double> borrow_noisiness(std::vector<GeneFit>& fits, Index genes) {
  std::vector<double> excesses;
  for_each_type(fits, [&](std::span<const GeneFit> own) {
    double mean = 0;
    for (const GeneFit& fit : own) mean += fit.variance / static_cast<double>(own.size());
    for (const GeneFit& fit : own) excesses.push_back(fit.donor_share * (fit.variance / mean - 1));
  });
  std::vector<double> sums(genes);
  std::vector<double> weights(genes, 1);  // as if one more type had shown the usual
  for (std::size_t i = 0; i < fits.size(); ++i) {
    sums[fits[i].gene] += excesses[i];
    weights[fits[i].gene] += std::pow(fits[i].donor_share, 2);
  }
  std::vector<double> noisiness(fits.size());
  for (std::size_t i = 0; i < fits.size(); ++i) {
    const double share = fits[i].donor_share;
    const double excess = (sums[fits[i].gene] - excesses[i]) / (weights[fits[i].gene] - share * share);
    noisiness[i] = 1 + share * std::max(excess, least_noisiness - 1);
  }
  return noisiness;
}

}  // namespace

std::vector<GeneFit> list_genes(const Fits& fits, const StudyLevels& levels, SmallIndex type,
                                std::vector<Untested>& untested) {
  std::vector<GeneFit> kept;
  std::vector<double> variances(fits.size());
  for (SmallIndex g = 0; g < levels.shares.rows(); ++g) {
    std::ranges::transform(fits, variances.begin(), [&](const ReplicateFit& fit) { return fit.variance(type, g); });
    const double level = levels.shares(g, type);
    if (level < least_share) {
      untested.push_back({g, type, "", "under 50 counts per million in this type"});
    } else if (level * std::sqrt(as_array(variances).inverse().sum()) < fewest_standard_errors) {
      untested.push_back({g, type, "", "too few counts in this type"});
    } else {
      kept.push_back({type, g, level, std::sqrt(median(variances))});
    }
  }
  return kept;
}

void fit_genes(const Design& design, const Fits& fits, const StudyLevels& levels, std::vector<GeneFit>& genes) {
  if (design.freedom() == 0) {
    fit_with_spread(design, fits, levels, usual_donor_spread, genes);
    for (GeneFit& gene : genes) gene.variance = 1;
    return;
  }
  fit_with_spread(design, fits, levels, spread_margin * choose_donor_spread(design, fits, levels, genes), genes);
  const std::vector<double> noisiness = borrow_noisiness(genes, fits[0].shares.columns);
  for_each_type(genes, [&](std::span<GeneFit> own) {
    const std::span expected = std::span(noisiness).subspan(own.data() - genes.data());
    std::vector<double> variances(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) variances[i] = own[i].variance / expected[i];
    const double freedom = moderate_variances(variances, design.effective_freedom());
    for (std::size_t i = 0; i < own.size(); ++i) {
      // Replicates that all have no count agree perfectly, so it is never below that of counting.
      own[i].variance = std::max(variances[i] * expected[i], 1 - own[i].donor_share);
      own[i].freedom = freedom;
      own[i].donor_share = std::max(0.0, 1 - (1 - own[i].donor_share) / expected[i]);
    }
  });
}

}  // namespace spotwise

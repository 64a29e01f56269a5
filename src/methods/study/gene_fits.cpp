#include "methods/study/gene_fits.hpp"

#include <algorithm>

#include "base/host_tasks.hpp"
#include "methods/genes/gene_scores.hpp"
#include "methods/stats/testing.hpp"
#include "methods/study/design_fit.hpp"
#include "methods/study/unmix_types.hpp"

namespace spotwise {
namespace {

using Fits = std::vector<ReplicateFit>;

// What is worth testing.
constexpr double least_share = 5e-5;
constexpr double fewest_standard_errors = 2;

// A replicate's median ratio is taken over the best measured genes, and held within bounds.
constexpr Index scaling_genes = 500;
constexpr double least_scaling = 0.5;
constexpr double most_scaling = 2.0;

// The donors' spread is chosen from a geometric series, on some of the fits.
constexpr int spread_candidates = 29;
constexpr double least_donor_spread = 0.02;
constexpr double spread_step = 1.14;
constexpr Index spread_fits = 8000;
constexpr double spread_margin = 1.3;  ///< False calls come from the genes that vary more than most.

constexpr double least_noisiness = 0.1;  ///< Of the donors' part of a gene's variance, against the usual.

void fit_with_spread(const Design& design, const Fits& fits, double donor_spread, std::vector<GeneFit>& genes) {
  run_host_tasks({0, std::ssize(genes)}, 256, [&](Range part) {
    DesignFit model(design);
    std::vector<double> scaled(fits.size());
    std::vector<double> weights(fits.size());
    for (GeneFit& gene : std::span(genes).subspan(part.begin, part.size())) {
      gene.cofactor = gene.counting / donor_spread;
      const double squared_derivative = std::pow(gene.derivative(), 2);
      gene.donor_share = gene.level * gene.level / squared_derivative;
      for (std::size_t r = 0; r < fits.size(); ++r) {
        scaled[r] = std::asinh(fits[r].shares(gene.type, gene.gene) / gene.cofactor);
        weights[r] =
            squared_derivative / (fits[r].variance(gene.type, gene.gene) + std::pow(donor_spread * gene.level, 2));
      }
      model.set_weights(weights);
      model.fit(scaled);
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
double choose_donor_spread(const Design& design, const Fits& fits, const std::vector<GeneFit>& all) {
  std::vector<GeneFit> some;
  const Index stride = divide_up(std::ssize(all), spread_fits);
  std::ranges::copy_if(all, std::back_inserter(some), [&](const GeneFit& gene) { return gene.gene % stride == 0; });
  std::pair best{HUGE_VAL, usual_donor_spread};
  for (int step = 0; step < spread_candidates; ++step) {
    const double candidate = least_donor_spread * std::pow(spread_step, step);
    fit_with_spread(design, fits, candidate, some);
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

std::vector<GeneFit> normalise(Fits& fits, SmallIndex type, std::vector<Untested>& untested) {
  const Index genes = fits[0].shares.columns;
  const std::vector<double> levels = study_levels(fits, type);
  std::vector<double> errors(genes);  // the level, in standard errors
  for (Index g = 0; g < genes; ++g) {
    double precision = 0;
    for (const ReplicateFit& fit : fits) precision += 1 / fit.variance(type, g);
    errors[g] = levels[g] * std::sqrt(precision);
  }
  const std::vector<SmallIndex> best = best_genes(errors, scaling_genes);
  for (ReplicateFit& fit : fits) {
    std::vector<double> ratios;
    for (const SmallIndex g : best) {
      if (levels[g] > 0) ratios.push_back(fit.shares(type, g) / levels[g]);
    }
    const double factor = ratios.empty() ? 1 : std::clamp(median(ratios), least_scaling, most_scaling);
    for (Index g = 0; g < genes; ++g) {
      fit.shares(type, g) /= factor;
      fit.variance(type, g) /= factor * factor;
    }
  }
  std::vector<GeneFit> kept;
  std::vector<double> variances(fits.size());
  for (SmallIndex g = 0; g < genes; ++g) {
    if (levels[g] < least_share || errors[g] < fewest_standard_errors) {
      untested.push_back(
          {g, type, "",
           levels[g] < least_share ? "under 50 counts per million in this type" : "too few counts in this type"});
      continue;
    }
    std::ranges::transform(fits, variances.begin(), [&](const ReplicateFit& fit) { return fit.variance(type, g); });
    kept.push_back({type, g, levels[g], std::sqrt(median(variances))});
  }
  return kept;
}

void fit_genes(const Design& design, const Fits& fits, std::vector<GeneFit>& genes) {
  if (design.freedom() == 0) {
    fit_with_spread(design, fits, usual_donor_spread, genes);
    for (GeneFit& gene : genes) gene.variance = 1;
    return;
  }
  fit_with_spread(design, fits, spread_margin * choose_donor_spread(design, fits, genes), genes);
  const std::vector<double> noisiness = borrow_noisiness(genes, fits[0].shares.columns);
  for_each_type(genes, [&](std::span<GeneFit> own) {
    const std::span expected = std::span(noisiness).subspan(own.data() - genes.data());
    std::vector<double> variances(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) variances[i] = own[i].variance / expected[i];
    const double freedom = moderate_variances(variances, design.effective_freedom());
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i].variance = variances[i] * expected[i];
      own[i].freedom = freedom;
      own[i].donor_share = std::max(0.0, 1 - (1 - own[i].donor_share) / expected[i]);
    }
  });
}

}  // namespace spotwise

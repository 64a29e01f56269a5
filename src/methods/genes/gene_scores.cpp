#include "methods/genes/gene_scores.hpp"

#include <boost/math/tools/minima.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace spotwise {
namespace {

constexpr double worst = -std::numeric_limits<double>::infinity();
constexpr double widest_log_k = 8.0;          ///< The search for log K runs this far to either side of zero.
constexpr int log_k_bits = 20;                ///< Its precision.
constexpr double unbounded_log_error = 1e10;  ///< For a gene whose K may be zero within its error.

/// log K of the curve dropout = K / (K + mean) that fits all genes best.
double fit_michaelis_menten(const ColumnMoments& moments) {
  const auto squared_error = [&](double log_k) {
    const double k = std::exp(log_k);
    double sum = 0;
    for (std::size_t g = 0; g < moments.mean.size(); ++g) {
      sum += std::pow(1 - moments.detected[g] - k / (k + moments.mean[g]), 2);
    }
    return sum;
  };
  return boost::math::tools::brent_find_minima(squared_error, -widest_log_k, widest_log_k, log_k_bits).first;
}

}  // namespace

std::vector<double> dropout_scores(const ColumnMoments& moments) {
  const double log_k = fit_michaelis_menten(moments);
  const double most_detected = 1 - 1e-9;  // pooling rounds
  std::vector<Index> informative;
  std::vector<double> scores(moments.mean.size(), worst);
  double sum = 0;
  double squares = 0;
  for (Index g = 0; g < std::ssize(scores); ++g) {
    if (moments.mean[g] <= 0 || moments.detected[g] > most_detected) continue;
    informative.push_back(g);
    scores[g] = std::log((1 - moments.detected[g]) * moments.mean[g] / moments.detected[g]) - log_k;
    sum += scores[g];
    squares += scores[g] * scores[g];
  }
  const auto genes = static_cast<double>(informative.size());
  const double fit_variance = genes > 1 ? std::max(0.0, squares - sum * sum / genes) / (genes - 1) / genes : 0;
  for (const Index g : informative) {
    const double dropout = 1 - moments.detected[g];
    const double relative_error = std::hypot(std::sqrt(moments.variance(g) / moments.rows) / moments.mean[g],
                                             std::sqrt(dropout * (1 - dropout) / moments.rows) / dropout);
    const double log_error = relative_error < 1 ? -std::log1p(-relative_error) : unbounded_log_error;
    scores[g] /= std::sqrt(log_error * log_error + fit_variance);
  }
  return scores;
}

std::vector<double> marker_scores(const Table& shares, Index ranks) {
  constexpr double floor = 5e-5;  // keeps a few stray counts from making a marker
  std::vector<double> total(shares.columns);
  for (Index k = 0; k < shares.rows; ++k) std::ranges::transform(total, shares.row(k), total.begin(), std::plus());
  const auto others = static_cast<double>(shares.rows - 1);

  std::vector<double> scores(shares.columns, worst);
  std::vector<double> fold(shares.columns);
  for (Index k = 0; k < shares.rows; ++k) {
    std::ranges::transform(shares.row(k), total, fold.begin(),
                           [&](double own, double all) { return (own + floor) / ((all - own) / others + floor); });
    double score = 0;
    for (const Index gene : highest_first(fold, ranks)) scores[gene] = std::max(scores[gene], score--);
  }
  return scores;
}

std::vector<double> anova_scores(const std::vector<ColumnMoments>& groups) {
  const ColumnMoments all = pool_moments(groups);
  std::vector<double> scores(all.mean.size(), worst);
  for (Index g = 0; g < std::ssize(scores); ++g) {
    double between = 0;
    for (const ColumnMoments& group : groups) between += group.rows * std::pow(group.mean[g] - all.mean[g], 2);
    if (all.variance(g) > 0) scores[g] = between / all.rows / all.variance(g);
  }
  return scores;
}

std::vector<SmallIndex> best_genes(const std::vector<double>& scores, Index count) {
  const std::vector<Index> best = highest_first(scores, count);
  std::vector<SmallIndex> genes(best.begin(), best.end());
  std::ranges::sort(genes);
  return genes;
}

}  // namespace spotwise

#include "methods/study/unmeasured_genes.hpp"

#include <map>

#include "base/eigen_views.hpp"

namespace spotwise {
namespace {

constexpr double least_variance = 0.5;  ///< Of the log of a gene's rate, between slices.
constexpr double sure_surprise = 7;     ///< A chance of about one in a thousand.
/// A probe set lacks many genes. If so many of those with the same empty slices are sure, the scarcer ones go too.
constexpr double telling_share = 0.25;
constexpr Index fewest_telling = 3;

/// Minus the log of the chance of so many empty slices, under a negative binomial with the others' spread. Its rate is
/// their lowest, as a gene that a treatment induces is rare without it.
double surprise(const Eigen::ArrayXd& counts, const Eigen::ArrayXd& depths) {
  const Eigen::ArrayXd filled = (counts > 0).cast<double>();
  const Eigen::ArrayXd logs = (counts > 0).select((counts / depths).log(), 0);
  const double squares = (filled * (logs - logs.sum() / filled.sum()).square()).sum();
  const double shape = 1 / std::max(squares / std::max(1.0, filled.sum() - 1), least_variance);
  const Eigen::ArrayXd expected = depths * std::exp(logs.minCoeff());
  const auto slices = static_cast<double>((depths > 0).count());
  const double ways = std::lgamma(slices + 1) - std::lgamma(filled.sum() + 1) - std::lgamma(slices - filled.sum() + 1);
  return shape * ((1 - filled) * (expected / shape).log1p()).sum() - ways;
}

}  // namespace

std::vector<bool> find_unmeasured(const DoubleTable& counts) {
  const Eigen::ArrayXXd all = to_matrix(counts);
  const Eigen::ArrayXd depths = all.rowwise().sum();
  std::vector<bool> unmeasured(counts.columns);
  std::map<std::vector<Index>, std::vector<Index>> by_empty_slices;
  for (Index g = 0; g < counts.columns; ++g) {
    std::vector<Index> empty = indices_of({0, counts.rows});
    std::erase_if(empty, [&](Index s) { return all(s, g) > 0 || depths(s) == 0; });
    if (empty.empty()) continue;
    by_empty_slices[empty].push_back(g);
    unmeasured[g] = surprise(all.col(g), depths) > sure_surprise;
  }
  for (const auto& [empty, genes] : by_empty_slices) {
    const Index sure = std::ranges::count_if(genes, [&](Index g) { return unmeasured[g]; });
    if (sure < fewest_telling || static_cast<double>(sure) < telling_share * static_cast<double>(genes.size()))
      continue;
    for (const Index g : genes) unmeasured[g] = true;
  }
  return unmeasured;
}

}  // namespace spotwise

#include "methods/calibrate/unexplained.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace spotwise {
namespace {

// For the tissue as a whole.
constexpr int tissue_over_any_type = 10;  // more than platforms usually differ by
constexpr double tissue_unseen_share = 2e-4;

// For its regions.
constexpr Index most_genes = 1000;
constexpr int noise_deviations = 2;  // of counting noise, taken off a gene's counts
constexpr double over_any_type = 4;
constexpr double over_usual = 2;
constexpr double unseen_share = 2e-5;  // that a gene may have although the reference shows none
constexpr double least_share_of_counts = 0.1;
constexpr std::size_t fewest_genes = 3;  // one or two are a state, such as a hormone's release
constexpr double least_share_of_spots = 0.02;

/// Keeps the genes for which `is_unexplained` holds.
template <class Test>
Unexplained collect(std::span<const double> counts, const std::vector<Index>& genes, const Test& is_unexplained) {
  const double total = std::accumulate(counts.begin(), counts.end(), 1e-30);
  Unexplained found;
  for (const Index g : genes) {
    if (!is_unexplained(g, total)) continue;
    found.genes.push_back(g);
    found.share += counts[g] / total;
  }
  std::ranges::stable_sort(found.genes, std::greater(), [&](Index g) { return counts[g]; });
  return found;
}

/// Each gene's share in the cluster at the lower quartile, erring high.
std::vector<double> usual_shares(const DoubleTable& sums, const std::vector<Index>& genes) {
  std::vector<double> depths(sums.rows);
  for (Index m = 0; m < sums.rows; ++m) depths[m] = std::accumulate(sums.row(m).begin(), sums.row(m).end(), 1e-30);
  std::vector<double> usual(sums.columns);
  std::vector<double> shares(sums.rows);
  for (const Index g : genes) {
    for (Index m = 0; m < sums.rows; ++m) shares[m] = (sums(m, g) + std::sqrt(sums(m, g)) + 1) / depths[m];
    std::ranges::sort(shares);
    usual[g] = shares[sums.rows / 4];
  }
  return usual;
}

}  // namespace

Unexplained find_unexplained_genes(const SparseRows& spots, const std::vector<Real>& highest_shares) {
  const std::vector<double> counts = column_totals(spots);
  return collect(counts, indices_of({0, spots.num_columns}), [&](Index g, double total) {
    return counts[g] / total >= tissue_over_any_type * highest_shares[g] + tissue_unseen_share;
  });
}

std::vector<Unexplained> find_unexplained_regions(const SparseRows& spots, const ExpressionClusters& clusters,
                                                  const std::vector<Real>& highest_shares) {
  const std::vector<Index> genes = commonest_genes(spots, most_genes);
  if (genes.empty()) return {};
  const auto& [cluster_of, sums] = clusters;
  const std::vector<double> usual = usual_shares(sums, genes);
  const auto examine = [&](std::span<const double> counts) {
    return collect(counts, genes, [&](Index g, double total) {
      const double share_at_least = (counts[g] - noise_deviations * std::sqrt(counts[g])) / total;
      return share_at_least > over_any_type * (highest_shares[g] + unseen_share) &&
             share_at_least > over_usual * usual[g];
    });
  };

  // Clusters that are led by the same gene are one region.
  std::map<Index, std::vector<Index>> spots_by_lead;
  for (Index m = 0; m < sums.rows; ++m) {
    const Unexplained found = examine(sums.row(m));
    if (found.genes.size() < fewest_genes || found.share < least_share_of_counts) continue;
    for (Index i = 0; i < spots.rows(); ++i) {
      if (cluster_of[i] == m) spots_by_lead[found.genes[0]].push_back(i);
    }
  }
  std::vector<Unexplained> regions;
  for (auto& [lead, members] : spots_by_lead) {
    if (static_cast<double>(members.size()) < least_share_of_spots * static_cast<double>(spots.rows())) continue;
    regions.push_back(examine(column_totals(spots, members)));
    regions.back().spots = std::move(members);
  }
  std::ranges::stable_sort(regions, std::greater(), [](const Unexplained& region) { return region.spots.size(); });
  return regions;
}

}  // namespace spotwise

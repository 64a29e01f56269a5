#include "methods/discover/factorise.hpp"

#include "base/eigen_views.hpp"
#include "base/host_tasks.hpp"
#include "base/linalg/eigen_products.hpp"

namespace spotwise {
namespace {

using Eigen::MatrixXf;
using Eigen::VectorXf;

constexpr Real tiny = 1e-12F;

/// A multiplicative step to the power 1.5, as like types are slow to part.
template <class Ratios>
auto hastened(const Ratios& ratios) {
  return ratios.array() * ratios.array().sqrt();
}

}  // namespace

MatrixXf dense_counts(const SparseRows& spots, const std::vector<Index>& genes) {
  MatrixXf dense = MatrixXf::Zero(std::ssize(genes), spots.rows());
  for (Index i = 0; i < spots.rows(); ++i) {
    const auto row = std::span(spots.columns).subspan(spots.offsets[i], spots.entries(i).size());
    auto entry = std::ranges::lower_bound(row, genes[0]);
    for (Index j = 0; j < dense.rows() && entry != row.end(); ++j) {
      while (entry != row.end() && *entry < genes[j]) ++entry;
      if (entry != row.end() && *entry == genes[j])
        dense(j, i) = spots.values[spots.offsets[i] + (entry - row.begin())];
    }
  }
  return dense;
}

std::vector<Index> varying_genes(const SparseRows& spots, Index count) {
  constexpr double usual_excess = 0.01;  // of the variance, over the squared mean
  constexpr Index task_genes = 256;
  const std::vector<double> totals = column_totals(spots);
  const std::vector<Real> depths = row_totals(spots);
  const Eigen::RowVectorXf depth_shares = as_array(depths).transpose() / as_array(depths).sum();
  std::vector<double> spreads(totals.size());
  run_host_tasks({0, spots.num_columns}, task_genes, [&](Range some) {
    const MatrixXf counts = dense_counts(spots, indices_of(some));
    const Eigen::ArrayXXf even = (counts.rowwise().sum().eval() * depth_shares).array() + tiny;
    const Eigen::ArrayXXf squares = (counts.array() - even).square() / (even + usual_excess * even.square());
    std::ranges::copy(squares.min(static_cast<Real>(spots.rows())).rowwise().sum().eval(), &spreads[some.begin]);
  });
  std::vector<Index> genes = highest_first(spreads, count);
  std::erase_if(genes, [&](Index g) { return totals[g] == 0; });
  std::ranges::sort(genes);
  return genes;
}

MatrixXf as_shares(const MatrixXf& values) {
  return values * (values.colwise().sum().array() + tiny).inverse().matrix().eval().asDiagonal();
}

VectorXf damp_genes(const MatrixXf& counts, Real power) {
  constexpr Real half_damped_counts = 3;
  return (1 + counts.rowwise().mean().array() / half_damped_counts).pow(-power);
}

MatrixXf count_ratios(const Eigen::Ref<const MatrixXf>& counts, const MatrixXf& profiles,
                      const Eigen::Ref<const MatrixXf>& amounts) {
  MatrixXf ratios = product(profiles, amounts);
  ratios.array() = counts.array() / (ratios.array() + tiny);
  return ratios;
}

Factors factorise(const MatrixXf& counts, const VectorXf& weights, const Factors& start, Index rounds) {
  constexpr Index cached_spots = 48;
  constexpr Real least_amount = 1e-4F;  // so that a type can come back
  const MatrixXf weighted = weights.asDiagonal() * counts;
  const VectorXf depths = weighted.colwise().sum();
  MatrixXf profiles = weights.asDiagonal() * start.profiles;
  MatrixXf amounts = as_shares(profiles.colwise().sum().eval().asDiagonal() * start.fractions) * depths.asDiagonal();
  profiles = as_shares(profiles);
  for (Index round = 0; round < rounds; ++round) {
    const MatrixXf transposed = profiles.transpose();
    MatrixXf pulls = MatrixXf::Zero(profiles.rows(), profiles.cols());
    for_each_piece({0, counts.cols()}, cached_spots, [&](Range spots) {
      const auto seen = weighted.middleCols(spots.begin, spots.size());
      auto own = amounts.middleCols(spots.begin, spots.size());
      const MatrixXf ratios = product(transposed, count_ratios(seen, profiles, own));
      own = as_shares(own.array() * hastened(ratios) + least_amount) *
            depths.segment(spots.begin, spots.size()).asDiagonal();
      pulls += product(count_ratios(seen, profiles, own), own.transpose());
    });
    pulls *= amounts.rowwise().sum().cwiseInverse().eval().asDiagonal();
    profiles = as_shares(profiles.array() * pulls.array() * pulls.array().sqrt().sqrt() + 1e-9F);
  }
  profiles = weights.cwiseInverse().eval().asDiagonal() * profiles;
  return {as_shares(profiles), as_shares(profiles.colwise().sum().eval().asDiagonal() * amounts)};
}

MatrixXf regress_profiles(const SparseRows& spots, const MatrixXf& fractions, const std::vector<Index>& genes) {
  constexpr Index rounds = 20;
  constexpr Index cached_genes = 64;
  const MatrixXf amounts = fractions * as_array(row_totals(spots)).matrix().eval().asDiagonal();
  const MatrixXf per_exposure = as_shares(amounts.transpose());
  MatrixXf all(std::ssize(genes), fractions.rows());
  run_host_tasks({0, all.rows()}, cached_genes, [&](Range some) {
    const MatrixXf counts = dense_counts(spots, {genes.begin() + some.begin, genes.begin() + some.end});
    MatrixXf profiles = (counts.rowwise().sum() / amounts.sum()).replicate(1, all.cols());
    for (Index round = 0; round < rounds; ++round) {
      const MatrixXf ratios = product(count_ratios(counts, profiles, amounts), per_exposure);
      profiles = (profiles.array() * hastened(ratios)).max(tiny);
    }
    all.middleRows(some.begin, some.size()) = profiles;
  });
  return as_shares(all);
}

}  // namespace spotwise

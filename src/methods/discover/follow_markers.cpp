#include "base/eigen_views.hpp"
#include "base/linalg/eigen_products.hpp"
#include "methods/discover/discover_types.hpp"

namespace spotwise {
namespace {

using Eigen::ArrayXf;
using Eigen::ArrayXXf;
using Eigen::MatrixXf;

/// `listed` is genes × types. A marker is at one level in its own types and far lower in the others, and each of those
/// rates moves a little towards what the tissue shows. Gives each type's counts of markers in each spot.
MatrixXf fit_markers(const MatrixXf& counts, const ArrayXXf& listed) {
  constexpr Real background = 0.12F;
  constexpr Index rounds = 40;
  constexpr Index rigid_rounds = 10;
  constexpr Real stiffness = 5;  // the lists' say against the tissue's
  constexpr Real prior_counts = 2;
  const Eigen::VectorXf weights = damp_genes(counts, 1);
  const MatrixXf weighted = weights.asDiagonal() * counts;
  const ArrayXXf pattern = listed.max(background);
  ArrayXf levels = as_shares(weighted.rowwise().sum()).array() / pattern.rowwise().mean();
  ArrayXXf shifts = ArrayXXf::Ones(pattern.rows(), pattern.cols());

  const MatrixXf shares = as_shares(counts);
  const MatrixXf scores =
      as_shares(listed).transpose() * (shares.rowwise().mean().cwiseInverse().eval().asDiagonal() * shares);
  MatrixXf amounts = (as_shares(scores) * weighted.colwise().sum().eval().asDiagonal()).array() + 0.01F;
  MatrixXf profiles;
  for (Index round = 0; round < rounds; ++round) {
    profiles = (pattern * shifts).colwise() * levels;
    const MatrixXf pulls = product(as_shares(profiles).transpose(), count_ratios(weighted, profiles, amounts));
    amounts = amounts.array() * pulls.array() * pulls.array().sqrt().sqrt() + 1e-3F;
    const ArrayXXf seen =
        profiles.array() * product(count_ratios(weighted, profiles, amounts), amounts.transpose()).array();
    ArrayXXf exposure = pattern.rowwise() * amounts.rowwise().sum().transpose().array().eval();
    levels = (seen.rowwise().sum() + 1e-3F) / (exposure * shifts).rowwise().sum();
    exposure.colwise() *= levels;
    if (round > rigid_rounds)
      shifts = (seen + prior_counts + stiffness * exposure) / (prior_counts + (1 + stiffness) * exposure);
  }
  return (profiles.transpose() * weights.cwiseInverse()).eval().asDiagonal() * amounts;
}

/// One type's markers may be far commoner than another's, so each gets the factor that best explains the `depths`.
MatrixXf to_fractions(const MatrixXf& amounts, const ArrayXf& depths) {
  constexpr Index rounds = 100;
  constexpr Real prior_share = 0.02F;  // of a type's even part of the spots
  MatrixXf parts = amounts * depths.inverse().matrix().eval().asDiagonal();
  parts /= parts.colwise().sum().mean();
  const Real prior = prior_share * static_cast<Real>(parts.cols()) / static_cast<Real>(parts.rows());
  const ArrayXf exposure = parts.rowwise().sum().array() + prior;
  Eigen::VectorXf factors = Eigen::VectorXf::Ones(parts.rows());
  for (Index round = 0; round < rounds; ++round)
    factors = (factors.array() * (parts * (parts.transpose() * factors).cwiseInverse()).array() + prior) / exposure;
  return as_shares(factors.asDiagonal() * amounts);
}

std::vector<Index> distinct(std::vector<Index> genes) {
  std::ranges::sort(genes);
  genes.erase(std::ranges::unique(genes).begin(), genes.end());
  return genes;
}

}  // namespace

MatrixXf follow_markers(const SparseRows& spots, const std::vector<Index>& varying, const Parcels<Index>& markers) {
  constexpr Index free_rounds = 6;  // in more, a type would drift from its markers
  const std::vector<Index> marking = distinct(join(markers));
  ArrayXXf listed = ArrayXXf::Zero(std::ssize(marking), std::ssize(markers));
  for (Index k = 0; k < listed.cols(); ++k) {
    for (const Index g : markers[k]) listed(std::ranges::lower_bound(marking, g) - marking.begin(), k) = 1;
  }
  const MatrixXf fractions =
      to_fractions(fit_markers(dense_counts(spots, marking), listed), as_array(row_totals(spots)));
  const std::vector<Index> genes = distinct(join(Parcels<Index>{marking, varying}));
  const MatrixXf counts = dense_counts(spots, genes);
  const Factors start{regress_profiles(spots, fractions, genes), fractions};
  return factorise(counts, damp_genes(counts, 1), start, free_rounds).fractions;
}

}  // namespace spotwise

#pragma once
#include <Eigen/Core>

#include "base/host_arrays.hpp"

// Poisson factorisation of a sample's counts, on the host. Counts are genes × spots, profiles genes × types, and
// fractions types × spots. Fractions are of a spot's RNA.
namespace spotwise {

/// Of the listed genes, which must ascend.
[[nodiscard]] Eigen::MatrixXf dense_counts(const SparseRows& spots, const std::vector<Index>& genes);

/// Those that vary most between the spots, ascending. All have counts.
[[nodiscard]] std::vector<Index> varying_genes(const SparseRows& spots, Index count);

/// Each column scaled to sum to 1.
[[nodiscard]] Eigen::MatrixXf as_shares(const Eigen::MatrixXf& values);

/// A gene's weight falls by that `power` of its mean, as common genes vary more than Poisson's law says.
[[nodiscard]] Eigen::VectorXf damp_genes(const Eigen::MatrixXf& counts, Real power);

/// The counts over what `profiles` and `amounts` expect of them.
[[nodiscard]] Eigen::MatrixXf count_ratios(const Eigen::Ref<const Eigen::MatrixXf>& counts,
                                           const Eigen::MatrixXf& profiles,
                                           const Eigen::Ref<const Eigen::MatrixXf>& amounts);

struct Factors {
  Eigen::MatrixXf profiles;
  Eigen::MatrixXf fractions;
};

/// Improves both in turn, by multiplicative steps.
[[nodiscard]] Factors factorise(const Eigen::MatrixXf& counts, const Eigen::VectorXf& weights, const Factors& start,
                                Index rounds);

/// The profiles of all genes that best explain the spots, given their fractions.
[[nodiscard]] Eigen::MatrixXf regress_profiles(const SparseRows& spots, const Eigen::MatrixXf& fractions,
                                               const std::vector<Index>& genes);

}  // namespace spotwise

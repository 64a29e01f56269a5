#pragma once
#include <Eigen/Core>

#include "spotwise/types.hpp"

// Clusters of spots as mixtures of the known types and one free programme:
//
//   log sums[g, m] = log(Σ_k shares[g, k] · amounts[k, m] + exp(programme[g]) · amounts[last, m]) + platform[g] + noise
//
// The fit is on the log scale, where no few loud genes can decide it. All three effects have heavy-tailed priors: the
// platform's about zero, and the programme's about a blank cell, which has nobody's markers.
namespace spotwise {

struct ProgrammeFit {
  Eigen::ArrayXXf amounts;   ///< Types, and then any programme, × clusters.
  Eigen::ArrayXf platform;   ///< Logs, like the next.
  Eigen::ArrayXf programme;  ///< Empty if there is none.
  Real platform_variance = 0.3F;
  Real noise_variance = 0.15F;
};

class ProgrammeFitter {
 public:
  /// `sums` are genes × clusters and `shares` genes × types. `gene_weights` are each gene's say in the amounts.
  ProgrammeFitter(Eigen::ArrayXXf sums, Eigen::ArrayXXf shares, Eigen::ArrayXf gene_weights);

  [[nodiscard]] const Eigen::ArrayXXf& sums() const { return sums_; }
  [[nodiscard]] const Eigen::ArrayXXf& shares() const { return shares_; }
  [[nodiscard]] const Eigen::ArrayXf& gene_weights() const { return gene_weights_; }
  /// The logs of the blank cell's shares.
  [[nodiscard]] const Eigen::ArrayXf& blank() const { return blank_; }

  [[nodiscard]] ProgrammeFit fit_known_types() const;
  /// Goes on from `fit`, whose programme stays as it is for the first `held_steps`.
  [[nodiscard]] ProgrammeFit fit_programme(ProgrammeFit fit, Index held_steps) const;
  /// This fitter's genes under the amounts and variances of a fit to other genes.
  [[nodiscard]] ProgrammeFit fit_genes(const ProgrammeFit& other) const;

  /// Genes × clusters, like the next: the log ratio of the sums to their fit, over its standard deviation.
  [[nodiscard]] Eigen::ArrayXXf standard_residuals(const ProgrammeFit& fit) const;
  /// The programme's part of the fitted counts.
  [[nodiscard]] Eigen::ArrayXXf programme_parts(const ProgrammeFit& fit) const;

 private:
  struct Linearised;

  [[nodiscard]] Eigen::MatrixXf basis(const ProgrammeFit& fit) const;
  [[nodiscard]] Linearised linearise(const ProgrammeFit& fit, const Eigen::MatrixXf& rows) const;
  void step_amounts(ProgrammeFit& fit, Eigen::ArrayXXf& momentum) const;
  /// With `settled`, the amounts and variances stay too.
  void step_genes(ProgrammeFit& fit, bool holds_programme, bool settled) const;

  Eigen::ArrayXXf sums_;
  Eigen::ArrayXXf shares_;
  Eigen::ArrayXf gene_weights_;
  Eigen::ArrayXf blank_;
  Eigen::ArrayXf blank_variance_;
};

/// Each row's quantile of that `level`.
[[nodiscard]] Eigen::ArrayXf row_quantiles(const Eigen::ArrayXXf& values, double level);

}  // namespace spotwise

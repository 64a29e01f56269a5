#pragma once
#include "methods/calibrate/profiles.hpp"
#include "spotwise/options.hpp"

// How a tissue departs from its reference. The summed counts S of a cluster m of spots are Poisson, with
//
//   log E S[m, g] = log Σ_k mixture[m, k] · share[k, g] · exp(shift[k, g]) + depth[m] + platform[g] + noise[m, g]
//
// `platform`, `shift` and `noise` are random effects. They are integrated out gene by gene, so they cannot take the
// place of a mixture, and each gene's effects share a heavy-tailed scale, so that no few genes decide it. Related
// types share their shifts, or the tissue's states would be dealt out between them.
namespace spotwise {

struct MixedFit {
  Table profiles;                 ///< Types × genes: the shares with their shifts, before `platform`.
  std::vector<Real> composition;  ///< Of all clusters together, as weights of those profiles that sum to 1.
  double platform_sd = 0;         ///< On the log scale. It is near 0 where tissue and reference share a platform.
};

/// The reference as it is, in equal shares.
[[nodiscard]] MixedFit unfitted(const ReferenceProfiles& reference);

class MixedModel {
 public:
  /// `reference` must outlive it.
  MixedModel(const ReferenceProfiles& reference, const MixedModelOptions& options);

  /// `sums` are clusters × genes; clusters without counts are ignored. The mixtures start at `start`, or even if that
  /// is empty.
  [[nodiscard]] MixedFit fit(const DoubleTable& sums, const std::vector<Real>& start = {}) const;

  struct Shifts {
    std::vector<Index> genes;  ///< That decide the mixtures.
    DoubleTable covariance;    ///< Types × types.
  };

 private:
  const ReferenceProfiles& reference_;
  Index steps_;
  Shifts shifts_;
};

}  // namespace spotwise

#pragma once
#include "base/host_arrays.hpp"
#include "base/parallel/communicator.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

/// How well the reference, as it came, describes a tissue.
struct Agreement {
  /// Clusters of spots are made and fitted on half of the genes. This is the correlation, on the other half, between
  /// how they should differ and how they do, less counting noise. Types of another organ predict nothing.
  double variation = 0;
  /// How far the genes' overall levels lie from the fitted mixture's: a robust SD on the log scale.
  double level_spread = 0;

  /// As between organs, or in a tissue of one type.
  [[nodiscard]] bool is_poor() const;
};

/// References of other organs stay below this `variation`, and so do tissues of a single type.
inline constexpr double least_agreement = 0.33;

/// `spots` are a few thousand, in the calibration's genes. All ranks of `comm` have them, and share the work.
/// `unknown` is how much of each spot lies in types that the reference lacks. Such types can hide all that it does
/// predict, so `variation` is also measured with their part taken out, and the higher one counts.
[[nodiscard]] Agreement measure_agreement(const Calibration& calibration, const SparseRows& spots,
                                          const Communicator& comm = {}, std::span<const Real> unknown = {});

}  // namespace spotwise

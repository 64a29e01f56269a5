#pragma once
#include <memory>

#include "base/host_arrays.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

/// What makes spots' fractions more or less certain.
struct SpotEvidence {
  std::span<const Real> depths;
  std::span<const Real> misfit;
  double agreement = 1;  ///< Of the reference with the whole tissue, from 0 to 1.
};

/// The log of an interval's reach, on either side, is a weighted sum of these.
enum IntervalSign : std::uint8_t {
  any_fraction,
  log_estimate,  ///< It falls faster near zero, where a type is mostly absent.
  log_padded_estimate,
  log_room,               ///< That is left up to 1.
  log_variance_at_depth,  ///< From counting, and from the errors of profiles that do not predict the tissue.
  log_tissue_share,
  log_profile_noise,
  spot_misfit,
  num_interval_signs
};

struct IntervalTables;

/// 90% intervals of spots × types fractions. They start from all that the reference cannot tell from a type, and reach
/// further by the signs. A real tissue's errors are mostly not counting noise, so the signs' weights were fitted to
/// tissues with known truth (docs/method.md). NaN stays NaN.
class IntervalMaker {
 public:
  /// The `agreement` is as above. With each type's group in `groups`, the fractions are of those.
  IntervalMaker(const Model& model, double agreement, std::span<const SmallIndex> groups = {});

  void make(const Table& fractions, std::span<const Real> depths, std::span<const Real> misfit, Table& lower,
            Table& upper) const;

 private:
  std::shared_ptr<const IntervalTables> tables_;
  bool rounded_;
};

/// For fitting those weights. Each fraction has a row: its signs, and then the two ends that its interval starts from.
[[nodiscard]] Table list_interval_signs(const Model& model, const Table& fractions, const SpotEvidence& evidence);

}  // namespace spotwise

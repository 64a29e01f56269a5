#pragma once
#include "base/math.hpp"
#include "methods/stats/intervals.hpp"

// What the intervals' kernel shares with the listing of their signs.
namespace spotwise {

/// So much of one group's fraction may be another's.
struct Loan {
  SmallIndex taker;
  SmallIndex giver;
  Real share;
};

/// What the intervals know of a model's types, or groups of them.
struct IntervalTables {
  static constexpr Index depth_octaves = 18;  // beyond 2^17 counts, the variance hardly falls
  /// The first rows are the log variances at each octave of depth.
  enum Row : std::uint8_t {
    log_shares = depth_octaves,
    log_noise,
    kept,  ///< Of a fraction, after its largest loan.
    rows
  };

  Table by_type;
  std::vector<Loan> loans;
};

/// One spot's signs.
class SpotSigns {
 public:
  SPOTWISE_PORTABLE SpotSigns(const Real* by_type, Index pitch, Real depth, Real misfit)
      : by_type_(by_type), pitch_(pitch) {
    constexpr Real most_misfit = 1;
    const Real octaves = simd_log(larger(depth, Real{1})) * 1.44269504F;
    below_ = smaller(static_cast<Index>(octaves), IntervalTables::depth_octaves - 2);
    between_ = smaller(octaves - static_cast<Real>(below_), Real{1});
    misfit_ = misfit < most_misfit ? larger(misfit, -most_misfit) : most_misfit;  // also for NaN
  }

  /// Calls `take(sign, value)` for each sign of column k, whose fraction is p.
  template <class Take>
  SPOTWISE_PORTABLE void read(Index k, Real p, const Take& take) const {
    constexpr Real faint_fraction = 0.012F;
    constexpr Real padding = 0.02F;
    constexpr Real beyond_one = 1.02F;  // so that an estimate of 1 may still be too high
    take(any_fraction, 1);
    take(log_estimate, simd_log(p * p * p / (p * p + faint_fraction * faint_fraction) + 1e-7F));
    take(log_padded_estimate, simd_log(p + padding));
    take(log_room, simd_log(beyond_one - p));
    take(log_variance_at_depth, at(below_, k) + between_ * (at(below_ + 1, k) - at(below_, k)));
    take(log_tissue_share, at(IntervalTables::log_shares, k));
    take(log_profile_noise, at(IntervalTables::log_noise, k));
    take(spot_misfit, misfit_);
  }

  /// The lower end that an interval starts from.
  [[nodiscard]] SPOTWISE_PORTABLE Real least(Index k, Real p) const { return p * at(IntervalTables::kept, k); }

 private:
  [[nodiscard]] SPOTWISE_PORTABLE Real at(Index row, Index k) const { return by_type_[row * pitch_ + k]; }

  const Real* by_type_;
  Index pitch_;
  Index below_;
  Real between_;
  Real misfit_;
};

/// Adds to `most`, which starts as the `fractions`, to give the upper ends that the intervals start from.
SPOTWISE_PORTABLE void add_loans(const Loan* loans, Index count, const Real* fractions, Real* most) {
  for (Index n = 0; n < count; ++n) most[loans[n].taker] += loans[n].share * fractions[loans[n].giver];
}

}  // namespace spotwise

#pragma once
#include <cstdint>

#include "base/run_log.hpp"
#include "methods/dsection/mixing_model.hpp"

namespace spotwise {

/// How a sweep moves the proportions. Both leave the same posterior.
enum class Sampler {
  slice,       ///< Slice sampling of the ratios of pairs of types.
  metropolis,  ///< The manual's: one Dirichlet proposal around each sample's proportions.
};

struct MoveOptions {
  Sampler sampler = Sampler::slice;
  double transition_weight = 100;  ///< The manual's wp: the proposal's concentration.
  /// A sweep costs the square of the types that it moves at once. More than these are moved in turn, in groups that are
  /// drawn anew for each sweep. Only for the slice sampler.
  Index joint_types = 1000;
};

/// Where a chain stands. Its further course depends on nothing else.
struct ChainState {
  std::uint64_t seed = 0;
  Index sweeps = 0;
  DoubleTable proportions;        ///< Samples × types.
  std::vector<double> precision;  ///< λ
  DoubleTable profiles;           ///< x, where the next draw depends on the last.
};

/// Starts about one prior standard deviation from the prior's proportions, so that R-hat can see a failure to mix.
[[nodiscard]] ChainState start_chain(const MixingModel& model, std::uint64_t seed);

/// A chain's means over the sweeps that it kept.
struct ChainDraws {
  std::vector<double> shift;  ///< Of x from its prior mean, laid out like that.
  std::vector<double> squared_shift;
  std::vector<double> proportions;
  std::vector<double> trace;  ///< The proportions, after each of evenly spaced sweeps.
};

/// Makes `burn_in` sweeps and then `draws` that it keeps. A sweep draws each gene's x in one block a condition, or
/// one by one if they must not be negative, then
/// its λ, then moves each sample's proportions. The bits do not depend on the number of threads. Not collective.
[[nodiscard]] ChainDraws run_chain(const MixingModel& model, const MoveOptions& options, Index burn_in, Index draws,
                                   ChainState& state, const Progress& progress);

}  // namespace spotwise

#pragma once
#include <cstdint>

#include "base/progress.hpp"
#include "methods/dsection/mixing_model.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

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

struct Chain {
  const MixingModel* model;
  ChainState* state;
};

/// Makes `burn_in` sweeps and then `draws` that it keeps. A sweep draws each gene's x in one block a condition, or one
/// by one if they must not be negative; then its λ; then it moves each sample's proportions. As many chains as the
/// device has room for run side by side; neither that nor the number of threads changes a bit. Not collective.
[[nodiscard]] std::vector<ChainDraws> run_chains(std::span<const Chain> chains, const MoveOptions& options,
                                                 Index burn_in, Index draws, const Progress& progress);

}  // namespace spotwise

#pragma once
#include "base/host_arrays.hpp"

namespace spotwise {

struct Mixing {
  double r_hat;
  double effective_draws;
};

/// Split R-hat and the effective sample size (Gelman et al., Bayesian Data Analysis, 3rd edition, 11.4 and 11.5) of
/// one quantity, from a row of at least 4 draws for each chain. Movements far below `resolution` count as none.
[[nodiscard]] Mixing measure_mixing(const DoubleTable& chains, double resolution);

}  // namespace spotwise

#pragma once
#include <cmath>

#include "base/portable.hpp"

namespace spotwise {

/// One type's part of the Jensen-Shannon divergence between two compositions, in bits.
SPOTWISE_PORTABLE double jsd_term(double p, double q) {
  return ((p > 0 ? p * log2(2 * p / (p + q)) : 0) + (q > 0 ? q * log2(2 * q / (p + q)) : 0)) / 2;
}

}  // namespace spotwise

#pragma once
#include "base/index.hpp"

namespace spotwise {

struct PseudoOptions {
  Index spots = 10000;  ///< A twin tissue has the nearest whole number of copies of the sample, and at least one.
  Index min_cells = 2;
  Index max_cells = 30;
  double rare_share = 0.1;  ///< Types with less of the cells than this trade places in a twin.
};

}  // namespace spotwise

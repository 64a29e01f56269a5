#pragma once
#include "spotwise/core/index.hpp"

namespace spotwise {

struct PseudoOptions {
  Index spots = 10000;  ///< A twin tissue has the nearest whole number of copies of the sample, and at least one.
  Index min_cells = 4;
  Index max_cells = 20;
};

}  // namespace spotwise

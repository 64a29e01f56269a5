#pragma once
#include "spotwise/types.hpp"

namespace spotwise {

/// One type under one condition, over all genes.
struct ExpressionColumn {
  std::string type;
  std::string condition;
  std::vector<double> mean;
  std::vector<double> deviation;
  Index size;
};

}  // namespace spotwise

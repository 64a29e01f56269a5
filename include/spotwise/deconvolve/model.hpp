#pragma once
#include <string>
#include <vector>

#include "spotwise/calibrate/calibration.hpp"
#include "spotwise/nn/options.hpp"
#include "spotwise/nn/weights.hpp"

namespace spotwise {

/// What the default preset learns from a sample: all that it takes to deconvolve any spot of that platform.
struct Model {
  std::vector<std::string> types;
  std::vector<SmallIndex> genes;  ///< The chosen ones among the shared genes, ascending.
  Calibration calibration;
  CountEncoder encoder;
  GcnWeights gcn;
  GcnReport report;
};

}  // namespace spotwise

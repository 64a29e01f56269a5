#pragma once
#include "base/index.hpp"

namespace spotwise {

struct MixedModelOptions {
  Index steps = 100;
  Index genes = 320;       ///< The most informative ones, which alone decide the mixtures.
  double shift_sd = 0.25;  ///< How far a type's log share of a gene may differ between reference and tissue.
};

struct CalibrationOptions {
  MixedModelOptions mixed;
  Index clusters = 20;
  double platform_sd = 0.3;  ///< The spread of log gene efficiencies that counts as half a platform effect.
  Index leak_rounds = 2;
  double depth_weight = 0.35;  ///< How much say the spots' depths have in the cells' sizes.
};

}  // namespace spotwise

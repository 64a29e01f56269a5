#pragma once
#include "methods/unknown/programme_fit.hpp"

namespace spotwise {

/// How far each cluster's markers are diluted, from 0 to 1: the share of a typical gene that a blank cell must bring to
/// make up for it. A state of a known type keeps that type's markers, where a missing type dilutes them all.
[[nodiscard]] Eigen::ArrayXf measure_dilution(const ProgrammeFitter& clusters);

}  // namespace spotwise

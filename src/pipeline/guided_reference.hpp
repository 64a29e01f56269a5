#pragma once
#include "data/tissue_reader.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

inline constexpr Index most_learned_types = 100;

/// A reference without single cells. Markers, or a number of types, first have their profiles learned from a sample of
/// the tissue, and that reference has the genes of its first sample. Collective.
[[nodiscard]] Reference guided_reference(TypeGuide guide, TissueReader tissue, const Settings& settings, RunLog& log);

}  // namespace spotwise

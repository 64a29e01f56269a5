#pragma once
#include "app/run_json.hpp"
#include "formats/output/results.hpp"

namespace spotwise {

/// On the root, each slice's composition and its maps of the types, the misfit and the depth: spot by spot if all spots
/// fit the page, and otherwise as images of squares a whole number of `pitches` wide. A slice named after one of
/// `samples` gets its Space Ranger picture. Collective.
[[nodiscard]] Json describe_maps(const Tissue& tissue, const Estimates& estimates, const std::vector<double>& pitches,
                                 const std::vector<SampleEntry>& samples);

}  // namespace spotwise

#pragma once
#include <filesystem>

#include "data/tissue_reader.hpp"
#include "formats/json.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// Space Ranger's folder of pictures for each slice, by name, whose positions are its pixels.
using PictureFolders = std::map<std::string, std::filesystem::path>;

/// On the root, each slice's composition and its maps of the types, the misfit and the depth: spot by spot if all spots
/// fit the page, and otherwise as images of squares a whole number of `pitches` wide. Collective.
[[nodiscard]] Json describe_maps(const TissueReader& tissue, const Fractions& estimates,
                                 const std::vector<double>& pitches, const PictureFolders& pictures);

}  // namespace spotwise

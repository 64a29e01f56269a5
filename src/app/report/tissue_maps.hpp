#pragma once
#include "data/tissue_reader.hpp"
#include "formats/json.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// On the root, each slice's composition and its maps of the types and of what else there is: spot by spot if all spots
/// fit the page, and otherwise as images of squares a whole number of `pitches` wide. Collective.
[[nodiscard]] Json describe_maps(const TissueReader& tissue, const Fractions& estimates, const Details& details,
                                 const std::vector<double>& pitches);

/// About what describe_maps() and its page take on the busiest rank, if the tissue is one slice.
[[nodiscard]] double predict_map_memory(double spots, double types, Index ranks);

[[nodiscard]] Json describe_colocation(const Table& colocation);

}  // namespace spotwise

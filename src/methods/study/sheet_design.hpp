#pragma once
#include "methods/study/design.hpp"
#include "spotwise/data.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// What the samples' own columns say. With a region key, it has the replicates that divide_into_regions() starts from.
/// @throws InputError if a column that the options name is missing or incomplete, or as complete_design() does.
[[nodiscard]] Design make_design(std::vector<SampleInfo> samples, const StudyOptions& options);

}  // namespace spotwise

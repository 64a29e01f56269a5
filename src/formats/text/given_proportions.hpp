#pragma once
#include "base/run_log.hpp"
#include "formats/output/results.hpp"

namespace spotwise {

/// This rank's rows of a table of proportions from anywhere, scaled to sum to 1. A row names its spot by a slice column
/// and the barcode, by SLICE:BARCODE, or by a barcode that no other spot has. Spots without a row get NaN. Collective.
/// @throws InputError if a type is not among `known_types`, or if most spots have no row.
[[nodiscard]] Fractions read_given_proportions(const std::filesystem::path& file, const TissueReader& tissue,
                                               const std::vector<std::string>& known_types, RunLog& log);

}  // namespace spotwise

#pragma once
#include <filesystem>

#include "base/run_log.hpp"
#include "data/tissue_reader.hpp"
#include "formats/output/output_files.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// Writes proportions.csv and result.h5ad to the paths given, which must be empty files. Each rank writes its own rows
/// of both; the root also writes the h5ad file's structure. An empty `csv` skips that. The caller closes them.
/// Collective.
[[nodiscard]] SharedFiles write_results(const TissueReader& tissue, const Fractions& estimates,
                                        const std::filesystem::path& csv, const std::filesystem::path& h5ad,
                                        RunLog& log);

}  // namespace spotwise

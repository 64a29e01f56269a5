#pragma once
#include <filesystem>

#include "base/run_log.hpp"
#include "data/tissue_reader.hpp"

namespace spotwise {

/// Makes `options` take the samples' positions from a table, and their slices too if it has them. A barcode with
/// several rows takes the one whose slice is its sample or its own. Collective.
void use_position_table(const Communicator& comm, const std::filesystem::path& table,
                        const std::vector<Sample>& samples, TissueOptions& options, RunLog& log);

}  // namespace spotwise

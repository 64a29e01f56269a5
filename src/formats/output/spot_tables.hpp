#pragma once
#include "data/tissue_reader.hpp"
#include "formats/output/output_files.hpp"
#include "spotwise/results.hpp"

// CSV files with a row for each spot, which are left to be closed. Both are collective.
namespace spotwise {

/// Each rank also does its `other_writes`. Half of them do those first, as the writers of one file take turns.
[[nodiscard]] std::unique_ptr<SharedFile> write_fractions_csv(const TissueReader& tissue, const Fractions& fractions,
                                                              const StagedFile& staged,
                                                              const std::function<void()>& other_writes);
[[nodiscard]] std::unique_ptr<SharedFile> write_columns_csv(const TissueReader& tissue, std::span<const Output> columns,
                                                            const StagedFile& staged);

}  // namespace spotwise

#pragma once
#include <filesystem>

#include "formats/output/staged_files.hpp"
#include "methods/dsection/posterior.hpp"

namespace spotwise {

struct DsectionJob {
  std::filesystem::path expression;
  std::filesystem::path proportions;
  Destination out;
  BulkOptions options;
};

/// Writes expression.tsv, proportions.tsv, tests.tsv and run.json to `job.out`, or leaves that folder as it was.
/// Collective.
/// @throws InputError on a fault in the tables, or a design that cannot be fitted.
void dsection(const Context& context, const DsectionJob& job);

}  // namespace spotwise

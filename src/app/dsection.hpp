#pragma once
#include <filesystem>

#include "formats/output/staged_files.hpp"
#include "methods/dsection/posterior.hpp"

namespace spotwise {

struct DsectionJob {
  std::filesystem::path expression;
  std::filesystem::path proportions;
  Destination out;
  double prior_weight = 10;  ///< The manual's w0.
  SamplingOptions sampling;
  bool manual_test = false;    ///< The manual's t-test in place of the calibrated ones.
  bool unconstrained = false;  ///< The manual's model, in which expression may be negative although the data are not.
};

/// Writes expression.tsv, proportions.tsv, tests.tsv and run.json to `job.out`, or leaves that folder as it was.
/// Collective.
/// @throws InputError on a fault in the tables, or a design that cannot be fitted.
void dsection(const Communicator& comm, const DsectionJob& job);

}  // namespace spotwise

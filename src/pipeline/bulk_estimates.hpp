#pragma once
#include "methods/bulk/bulk_study.hpp"
#include "methods/dsection/posterior.hpp"
#include "methods/stats/testing.hpp"

namespace spotwise {

struct BulkEstimates {
  BulkStudy study;
  BulkOptions options;
  bool non_negative = false;
  std::vector<Posterior> posteriors;  ///< The fit; then any that ignores the conditions, for the tests between them.
  std::vector<GeneTests> tests;
  std::string summary;
};

}  // namespace spotwise

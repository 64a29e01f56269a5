#pragma once
#include "app/run_json.hpp"
#include "methods/dsection/posterior.hpp"
#include "methods/stats/testing.hpp"

namespace spotwise {

/// One DSection fit: its prior against its posterior proportions, its worst trace, and whether it converged.
[[nodiscard]] Json describe_chains(const std::string& name, const DoubleTable& prior, const Posterior& posterior,
                                   const SamplingOptions& options);

/// For each list of tests: a histogram of p, its top genes, and points for a volcano plot, thinned to fit the page.
[[nodiscard]] Json describe_tests(const std::vector<std::string>& genes, const std::vector<GeneTests>& tests);

}  // namespace spotwise

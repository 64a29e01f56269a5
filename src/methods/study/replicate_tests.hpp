#pragma once
#include "methods/stats/testing.hpp"
#include "methods/study/composition_change.hpp"
#include "methods/study/gene_fits.hpp"

namespace spotwise {

struct ExpressionTests {
  std::vector<GeneTests> tests;  ///< Estimates are shrunk log2 fold changes.
  std::vector<Untested> untested;
};

/// A weighted, moderated t-test across replicates, for each gene that a type expresses well enough, and q-values that
/// weigh a gene's types together. Without replication there are only estimates. `confusion` is StudyFit's.
[[nodiscard]] ExpressionTests test_genes(const Design& design, std::vector<ReplicateFit> fits, const Table& confusion,
                                         const std::vector<CompositionChange>& compositions,
                                         const std::vector<std::string>& types);

}  // namespace spotwise

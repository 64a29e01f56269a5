#pragma once
#include "base/host_arrays.hpp"
#include "methods/stats/testing.hpp"
#include "methods/study/design.hpp"

namespace spotwise {

/// A plain weighted fit of one replicate. Negative shares are kept: clipping them would bias the tests.
struct ReplicateFit {
  DoubleTable shares;                  ///< Types × genes, of the type's RNA.
  DoubleTable variance;                ///< Of those, from counting alone.
  std::vector<double> mean_fractions;  ///< Of cells.
  /// A type that a replicate lacks is still given small fractions, and with them its neighbours' expression.
  std::vector<bool> present;
  double depth = 1;  ///< Its spots' mean counts.
};

/// What was not tested. A negative gene or type stands for all, and an empty contrast too.
struct Untested {
  Index gene;
  Index type;
  std::string contrast;
  const char* reason;
};

struct ExpressionTests {
  std::vector<GeneTests> tests;  ///< Fractions are log2 fold changes.
  std::vector<Untested> untested;
};

/// A weighted, moderated t-test across replicates, for each gene that a type expresses well enough. Without
/// replication there are estimates, but no p or q.
[[nodiscard]] ExpressionTests test_genes(const Design& design, std::vector<ReplicateFit> fits,
                                         const std::vector<std::string>& types);

struct AbundanceTest {
  Index type;
  std::string contrast;
  double baseline_fraction;
  double fraction;
  double p;
  double q;
};

/// A t-test across replicates on the logit of each type's mean fraction of cells.
[[nodiscard]] std::vector<AbundanceTest> test_abundance(const Design& design, const std::vector<ReplicateFit>& fits);

}  // namespace spotwise

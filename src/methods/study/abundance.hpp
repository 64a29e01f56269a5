#pragma once
#include "methods/study/composition_change.hpp"

namespace spotwise {

struct AbundanceTest {
  Index type;
  std::string contrast;
  double baseline_fraction;
  double fraction;
  double estimate;  ///< The log2 of their ratio, for each unit of a slope.
  double p;
  double q;
};

/// A t-test across replicates on the logit of each type's mean fraction of cells. Where the types' states change, it
/// goes by the genes that do not respond.
[[nodiscard]] std::vector<AbundanceTest> test_abundance(const Design& design, const std::vector<ReplicateFit>& fits,
                                                        const std::vector<CompositionChange>& compositions,
                                                        const std::vector<std::string>& types);

}  // namespace spotwise

#pragma once
#include "base/host_arrays.hpp"

namespace spotwise {

/// A plain weighted fit of one replicate. Negative shares are kept: clipping them would bias the tests.
struct ReplicateFit {
  DoubleTable shares;                  ///< Types × genes, of the type's RNA.
  DoubleTable variance;                ///< Of those, from counting alone.
  std::vector<double> mean_fractions;  ///< Of cells.
  /// A type that a replicate lacks is still given small fractions, and with them its neighbours' expression.
  std::vector<bool> present;
  double depth = 1;  ///< Its spots' mean counts.
  std::vector<double> gene_counts{};
  std::vector<double> type_counts{};
  /// Each type's mean fraction of the RNA in the spots that its own RNA lies in. Misread cells give a low one.
  std::vector<double> purities{};
};

}  // namespace spotwise

#pragma once
#include <vector>

namespace spotwise {

/// A change on a GeneFit's scale.
struct ScaledChange {
  double difference;
  double error;
  double level;  ///< The mean of the two shares, over the cofactor. Positive.
};

struct FoldChange {
  double log2;
  double error;
};

/// Posterior means under a mixture of normals about zero that is fitted to all the changes. An error is the mean's root
/// mean square distance from the fold if the gene does change, so it includes the shrinkage. A share that was measured
/// at zero or below gives a finite fold, and none has another sign than its difference.
[[nodiscard]] std::vector<FoldChange> shrink_fold_changes(const std::vector<ScaledChange>& changes);

}  // namespace spotwise

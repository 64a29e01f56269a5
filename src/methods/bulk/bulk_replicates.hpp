#pragma once
#include <Eigen/Core>

#include "methods/bulk/bulk_study.hpp"

namespace spotwise {

/// What the tests are fitted to. A replicate has the mean of its samples. A covariate, or a donor of a paired design,
/// adds to a gene in all types alike.
struct BulkReplicates {
  BulkReplicates(const BulkStudy& study, const DoubleTable& sample_proportions);

  /// Replicates × (conditions × types, and then what is adjusted for), if they had those `labels` as conditions.
  [[nodiscard]] Eigen::MatrixXd model(const std::vector<Index>& labels) const;

  DoubleTable y;
  DoubleTable proportions;
  std::vector<Index> conditions;
  Eigen::MatrixXd adjusted;
};

/// @throws InputError if the replicates cannot tell the types apart, or an unused column seems to name their donors.
void check_replicates(const BulkStudy& study);

}  // namespace spotwise

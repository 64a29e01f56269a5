#include "methods/bulk/bulk_replicates.hpp"

#include "base/error.hpp"
#include "methods/bulk/least_squares.hpp"
#include "methods/study/design_fit.hpp"
#include "methods/study/donors.hpp"

namespace spotwise {
namespace {

DoubleTable average(const Design& design, const DoubleTable& samples) {
  DoubleTable means(std::ssize(design.replicates), samples.columns);
  for (Index r = 0; r < means.rows; ++r)
    as_matrix(means).row(r) = matrix_of_rows(samples, design.replicates[r].samples).colwise().mean();
  return means;
}

}  // namespace

BulkReplicates::BulkReplicates(const BulkStudy& study, const DoubleTable& sample_proportions)
    : y(average(study.design, study.y)), proportions(average(study.design, sample_proportions)) {
  for (const Replicate& replicate : study.design.replicates) conditions.push_back(replicate.condition);
  // The proportions stand for the conditions' own columns, and as they sum to 1, for one block.
  const Eigen::MatrixXd all = model_matrix(study.design);
  const Index count = std::ssize(study.conditions);
  adjusted = all.middleCols(count - 1, all.cols() - count);
  adjusted.rowwise() -= adjusted.colwise().mean();
}

Eigen::MatrixXd BulkReplicates::model(const std::vector<Index>& labels) const {
  Eigen::MatrixXd all = spread_by_condition(proportions, labels);
  all.conservativeResize(Eigen::NoChange, all.cols() + adjusted.cols());
  all.rightCols(adjusted.cols()) = adjusted;
  return all;
}

void check_replicates(const BulkStudy& study) {
  const BulkReplicates replicates(study, study.prior);
  const Eigen::MatrixXd model = replicates.model(replicates.conditions);
  if (model.rows() <= model.cols())
    refuse("too few replicates: {} types need at least {} in this design, which has {}", study.types.size(),
           model.cols() + 1, study.design.describe());
  if (find_dependent_column(model) >= 0)
    refuse("the replicates' mean proportions cannot tell the types apart in this design, which has {}",
           study.design.describe());
  if (!study.design.possible_donors.empty()) refuse_hidden_donors(study.design, model, to_matrix(replicates.y));
}

}  // namespace spotwise

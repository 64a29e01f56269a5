#pragma once
#include "app/inputs.hpp"
#include "app/run_json.hpp"
#include "formats/output/results.hpp"
#include "pipeline/slice_correction.hpp"

namespace spotwise {

/// A few thousand spots with counts, in input order.
struct ReviewedSpots {
  std::vector<Spot> spots;
  SparseRows counts;  ///< Of the model's shared genes, as they were read.
  SparseRows chosen;  ///< Of its chosen genes, as they were fitted.
  Table fractions;
  Table embedding;  ///< If the estimates have one.
};

/// Whether a run's fit should be believed.
struct Review {
  double agreement = 0;  ///< Agreement::variation, or 1 where that cannot be told and nothing is amiss. On every rank.
  Json record = Json::object();  ///< For run.json, on the root.
  Json page;                     ///< For the report, on the root.
};

/// Reads some spots' counts again, judges the reference by them, and warns unless it fits well. `correction` is null
/// if the slices were left as they are. Collective.
[[nodiscard]] Review review_fit(const Model& model, const Inputs& inputs, Tissue& tissue,
                                const SliceCorrection* correction, const Estimates& estimates, RunLog& log);

}  // namespace spotwise

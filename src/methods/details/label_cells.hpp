#pragma once
#include "data/estimates.hpp"
#include "methods/calibrate/binding.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// Types and the groups that they are summed into.
struct TypeGroups {
  std::vector<std::string> names;  ///< Sorted by bytes. None if the types are not grouped.
  std::vector<SmallIndex> of_types;
};

/// With their levels, and no cells yet.
[[nodiscard]] CellLabels empty_labels(const std::vector<std::string>& types, const TypeGroups& groups);

[[nodiscard]] Outputs as_outputs(CellLabels labels);

/// Each cell's signs, for fitting their weights.
struct LabelEvidence {
  Table of_types;  ///< Cells × (types × signs).
  Table of_doublets;
};

/// `near` has the fractions of each cell's neighbours, or no columns. Collective.
[[nodiscard]] CellLabels label_cells(const Model& model, const Binding& binding, TissueReader& tissue,
                                     const Estimates& fractions, const RowStore& near, const TypeGroups& groups,
                                     RunLog& log, LabelEvidence* evidence = nullptr);

}  // namespace spotwise

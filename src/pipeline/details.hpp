#pragma once
#include "pipeline/tissue_state.hpp"

// What find_details() is made of.
namespace spotwise {

/// Types and the groups that they are summed into.
struct TypeGroups {
  std::vector<std::string> names;  ///< Sorted by bytes. None if the types are not grouped.
  std::vector<SmallIndex> of_types;
};

/// @throws InputError if the options name groups, but for none of these types.
[[nodiscard]] TypeGroups group_types(const std::vector<std::string>& types, const DetailOptions& options, RunLog& log);

[[nodiscard]] bool labels_cells(const DetailOptions& options, const std::vector<Sample>& samples);
/// Collective.
[[nodiscard]] bool finds_niches(const DetailOptions& options, const TissueReader& tissue);
/// With their levels, and no cells yet.
[[nodiscard]] CellLabels empty_labels(const std::vector<std::string>& types, const TypeGroups& groups);

/// Each cell's signs, for fitting their weights.
struct LabelEvidence {
  Table of_types;  ///< Cells × (types × signs).
  Table of_doublets;
};

/// `near` is as in Surroundings. Collective.
[[nodiscard]] CellLabels label_cells(const Model& model, TissueState& tissue, const Fractions& fractions,
                                     const Table& near, const TypeGroups& groups, RunLog& log,
                                     LabelEvidence* evidence = nullptr);

}  // namespace spotwise

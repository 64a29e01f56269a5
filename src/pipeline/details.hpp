#pragma once
#include "methods/details/label_cells.hpp"
#include "pipeline/tissue_links.hpp"

// What is worked out from the fractions.
namespace spotwise {

/// @throws InputError if the options name groups, but for none of these types.
[[nodiscard]] TypeGroups group_types(const std::vector<std::string>& types, const DetailOptions& options, RunLog& log);

[[nodiscard]] bool labels_cells(const DetailOptions& options, const std::vector<Sample>& samples);
/// Collective.
[[nodiscard]] bool finds_niches(const DetailOptions& options, const TissueReader& tissue);

/// Refuses at once what those below would. Collective.
void check_details(const std::vector<std::string>& types, const TissueReader& tissue, const DetailOptions& options,
                   RunLog& log);

/// The niches and the labels, if they are asked for. Both read each spot's surroundings, on the estimator's `curve` if
/// that serves. Collective.
[[nodiscard]] Details read_surroundings(const Model& model, const Estimates& estimates, const Binding& binding,
                                        TissueReader& tissue, std::shared_ptr<PlacedCurve> curve,
                                        const DetailOptions& options, const Workspace& space, RunLog& log);

/// How many cells each of this rank's spots holds. Collective.
[[nodiscard]] std::vector<Real> count_cells(const Model& model, const Estimates& estimates, const TissueReader& tissue,
                                            const DetailOptions& options);
/// Shares those out among the types.
void share_cells(std::span<const Real> counts, const Table& fractions, Table& cells);

/// Turns `rows` of fractions of cells, whose types have those `sizes`, into fractions of RNA.
void weigh_by_size(const std::vector<Real>& sizes, Range rows, const Table& fractions, Table& rna);

void sum_groups(const TypeGroups& groups, const Table& fine, Table& coarse);

}  // namespace spotwise

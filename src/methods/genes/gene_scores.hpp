#pragma once
#include <vector>

#include "base/column_moments.hpp"
#include "base/host_arrays.hpp"

// Each score has a value for every gene, and higher is better.
namespace spotwise {

/// M3Drop (Andrews and Hemberg, 2019): the Z score of each gene's Michaelis-Menten constant against the one fitted to
/// all genes. `moments` are of counts scaled to a common depth. Genes seen always or never score -infinity.
[[nodiscard]] std::vector<double> dropout_scores(const ColumnMoments& moments);

/// Minus the best rank that a gene has, over the types, in fold change against the other types. `shares` is types ×
/// genes: each gene's mean share of a cell's counts. Only each type's first `ranks` are told apart.
[[nodiscard]] std::vector<double> marker_scores(const Table& shares, Index ranks);

/// The share of each gene's variance that lies between the groups, which ranks genes as ANOVA's F does.
[[nodiscard]] std::vector<double> anova_scores(const std::vector<ColumnMoments>& groups);

/// The `count` best genes, in ascending order. Ties go to the lower gene.
[[nodiscard]] std::vector<SmallIndex> best_genes(const std::vector<double>& scores, Index count);

}  // namespace spotwise

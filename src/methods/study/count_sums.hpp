#pragma once
#include "base/parallel/exact_sums.hpp"
#include "methods/study/study_spots.hpp"

// Two passes over the counts. With p a spot's fractions of RNA, n its depth and y its counts, the model is
// y ~ n · p @ x. All sums are taken in fixed point, so that they do not depend on who adds what.
namespace spotwise {

struct StudySums {
  DoubleTable response;    ///< Genes × types: Σ y p
  DoubleTable gram;        ///< Types × types: Σ n p pᵀ
  double most_counts = 0;  ///< A generous bound on the whole study's.
};

/// The first pass, which only chooses genes and weights, and so takes a sample of a large study. Collective.
[[nodiscard]] StudySums sum_study(const StudySpots& spots, const GeneMaps& genes, const Progress& progress);

/// Each spot is weighted by 1 / (n · w), where w = centre @ pooled stands for its tile's expected share of the gene.
struct ReplicateSums {
  DoubleTable response;                ///< Genes × types: Σ y p / w
  std::vector<double> squares;         ///< Σ y² / (n w)
  DoubleTable tile_counts;             ///< Tiles × genes.
  DoubleTable tile_grams;              ///< Tiles × (types × types): Σ n p pᵀ
  std::vector<double> mean_fractions;  ///< Of cells.
  std::vector<Index> rich_spots;       ///< In which a type has over 30% of the cells.
  Index spots = 0;
};

/// Tiles × genes: that w.
[[nodiscard]] Table expected_shares(const Table& centres, const Table& pooled);

/// The second pass. `pooled` is types × genes, and positive.
class ReplicateCounter {
 public:
  /// Reads this rank's spots. `bound` is StudySums::most_counts. Collective.
  ReplicateCounter(const StudySpots& spots, const GeneMaps& genes, const Table& pooled, double bound,
                   const Progress& progress);

  /// Slices × genes. Collective, and once.
  [[nodiscard]] DoubleTable take_slice_counts();
  /// Adds up one replicate over the ranks, once. Collective.
  [[nodiscard]] ReplicateSums take(Index replicate);

 private:
  struct Own {
    ExactSums by_gene;  ///< Genes × types.
    ExactSums squares;
    ExactSums tile_counts;
    ExactSums tile_grams;
    ExactSums cells;  ///< Summed fractions, rich spots, and all spots, by type.
  };

  [[nodiscard]] Own zeros(Index replicate) const;
  void add_spots(std::span<const Index> rows, const Counts& counts, Own& sums) const;
  void add_genes(std::span<const Index> rows, const Counts& counts, const Table& weights, Own& sums);

  const StudySpots& spots_;
  std::vector<double> lowest_;  ///< Of each gene's pooled shares. Weights are scaled by it, to at most 1.
  double units_;
  std::vector<Own> own_;
  ExactSums slice_counts_;
};

}  // namespace spotwise

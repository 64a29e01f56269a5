#pragma once
#include "base/progress.hpp"
#include "base/random.hpp"
#include "methods/study/study_plan.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// This rank's spots, as the models of expression see them.
struct StudySpots {
  TissueReader& tissue;
  const Table& cells;                       ///< Fractions of cells.
  Table rna;                                ///< Fractions of RNA.
  std::vector<std::vector<Index>> members;  ///< Each replicate's spots that have fractions.
  std::vector<SmallIndex> tiles;
  std::vector<Table> centres;  ///< Of each replicate's tiles, on every rank.
};

/// The likelihood's own fractions, if `fractions` have them, give those of RNA: the GCN's smoothing would blend the
/// types' profiles. `sizes` are each type's RNA for one cell. Collective.
[[nodiscard]] StudySpots tile_spots(TissueReader& tissue, const StudyPlan& plan, const Fractions& fractions,
                                    const std::vector<Real>& sizes, const StudyOptions& options);

/// About `wanted` of all ranks' `listed` rows, in input order, on every rank. Collective.
[[nodiscard]] Table sample_rows(const Layout& layout, const Table& own, const std::vector<Index>& listed, Index wanted,
                                std::uint64_t seed, Purpose purpose);

}  // namespace spotwise

#pragma once
#include "base/progress.hpp"
#include "data/tissue_reader.hpp"
#include "methods/study/design.hpp"

namespace spotwise {

/// This rank's spots, as the models of expression see them.
struct StudySpots {
  TissueReader& tissue;
  const Design& design;
  const Table& cells;  ///< Fractions of cells. NaN marks a spot to leave out.
  Table rna;           ///< Fractions of RNA.
  std::vector<SmallIndex> tiles;
  std::vector<Table> centres;  ///< Of each replicate's tiles, on every rank.

  /// Runs of this rank's rows, numbered from zero, each within one sample and short enough to read at once.
  [[nodiscard]] std::vector<Range> pieces_of(Index replicate) const;
  [[nodiscard]] bool is_used(Index spot) const { return !std::isnan(rna(spot, 0)); }
};

/// Refuses a replicate with too few spots to tell the types apart. `fractions` may be null. Collective.
void check_replicates(const Design& design, Index types, TissueReader& tissue, const GeneMaps& genes,
                      const Table* fractions);

/// `sizes` are each type's RNA for one cell. Collective.
[[nodiscard]] StudySpots tile_spots(TissueReader& tissue, const Design& design, const Table& cells,
                                    const std::vector<Real>& sizes, Index tiles, std::uint64_t seed);

}  // namespace spotwise

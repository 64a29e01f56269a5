#pragma once
#include "pipeline/learners.hpp"
#include "pipeline/stages.hpp"
#include "pipeline/tissue_state.hpp"

namespace spotwise {

/// What either preset learns from, narrowed to the chosen genes. Only the learners have the cells and the sample, whose
/// layout is among them alone.
struct Material {
  Learners learners;
  Model model;  ///< So far only what it says of its inputs.
  Cells cells;
  LearningSample sample;
  Table totals;    ///< Of this rank's spots of the sample, over all shared genes.
  GeneMaps genes;  ///< From each sample to the chosen genes.
};

/// Gives freed memory back where a sample's arrays are large enough to be worth it.
void release_if_deep(const TissueReader& tissue);

/// Reads the reference and a sample of the spots, and chooses the genes. Collective.
[[nodiscard]] Material gather_material(const Reference& reference, TissueState& tissue, const Settings& settings,
                                       RunLog& log);

}  // namespace spotwise

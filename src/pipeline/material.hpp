#pragma once
#include "base/job_size.hpp"
#include "data/cells.hpp"
#include "data/learning_sample.hpp"
#include "pipeline/learners.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

class Estimator;

/// What an estimator learns from, narrowed to the chosen genes. Only the learners have the cells and the sample, whose
/// layout is among them alone.
struct Material {
  Learners learners;
  Model model;  ///< So far only what it says of its inputs.
  Cells cells;
  LearningSample sample;               ///< Bins smaller than a cell are pooled in it.
  std::optional<LearningSample> bins;  ///< Then some of those as they are, for the networks.
  Table totals;                        ///< Of this rank's spots of the sample, over all shared genes.
  GeneMaps genes;                      ///< From each sample to the chosen genes.

  [[nodiscard]] const LearningSample& unpooled() const { return bins ? *bins : sample; }
};

/// Refuses settings that are out of range, or that these ranks cannot learn by.
void check_settings(const Settings& settings, const Communicator& comm);

/// Gives freed memory back where a sample's arrays are large enough to be worth it.
void release_if_deep(const TissueReader& tissue);

/// Reads the reference and a sample of the spots, and chooses among the `matched` genes. Collective.
[[nodiscard]] Material gather_material(const Estimator& estimator, const Reference& reference, TissueReader& tissue,
                                       const SharedGenes& matched, const Curve& curve, const Settings& settings,
                                       RunLog& log);

/// The peak of that with so many spots in the `sample`, or of an estimator that needs `more` beside the material.
[[nodiscard]] double material_bytes(const JobSize& size, double sample, double more);

}  // namespace spotwise

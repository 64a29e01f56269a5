#pragma once
#include <cstdint>

#include "formats/output/staged_files.hpp"

namespace spotwise {

struct SimulationOptions {
  Index spots = 4000;  ///< In all.
  Index slices = 2;
  Index types = 8;
  Index genes = 2000;
  Index reference_cells = 2000;
  Index cells_per_spot = 4;
  double spot_counts = 500;  ///< Medians.
  double cell_counts = 2000;
  double platform_spread = 0.7;  ///< The log-SD of the genes' efficiencies in the tissue against the reference.
  std::uint64_t seed = 0;

  /// Makes each slice a donor of its own, and the second half of them treated.
  bool study = false;
  Index effect_genes = 200;  ///< Each changes under treatment in one type that expresses it, up or down.
  double effect_fold = 3;
  double donor_spread = 0.15;  ///< The log-SD of a donor's factor on a gene, and again on the gene in each type.
  double abundance_fold = 2;   ///< Of the first type's odds under treatment.
};

/// Writes reference.h5ad, spots.h5ad, truth.csv and simulation.json to `out`, in memory that does not grow with the
/// spots or cells. A study has a file for each slice in place of spots.h5ad, and samples.csv, effects.csv and
/// profiles.csv. Collective, though the root does the work.
void simulate(const Context& context, const SimulationOptions& options, const Destination& out);

}  // namespace spotwise

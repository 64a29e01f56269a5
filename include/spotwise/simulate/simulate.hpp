#pragma once
#include <cstdint>
#include <filesystem>

#include "spotwise/parallel/communicator.hpp"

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
};

/// Writes reference.h5ad, spots.h5ad and truth.csv to `out`, in memory that does not grow with the spots or cells.
/// Collective, though the root does the work.
void simulate(const Communicator& comm, const SimulationOptions& options, const std::filesystem::path& out);

}  // namespace spotwise

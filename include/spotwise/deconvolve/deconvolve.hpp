#pragma once
#include "spotwise/deconvolve/settings.hpp"

namespace spotwise {

struct DeconvolveJob {
  std::filesystem::path reference;
  std::vector<std::filesystem::path> spatial;
  std::filesystem::path out;
  std::string cell_type_key = "cell_type";
  std::string slice_key;  ///< If empty, a column named "slice" is used where there is one.
  std::string layer;      ///< If empty, the counts are looked for.
  Settings settings;
};

/// Writes proportions.csv, result.h5ad and run.json to `job.out`, or leaves that folder as it was. Collective.
/// @throws InputError on a fault in the files or settings.
void deconvolve(const Communicator& comm, const DeconvolveJob& job);

}  // namespace spotwise

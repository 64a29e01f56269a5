#pragma once
#include "formats/output/staged_files.hpp"
#include "pipeline/settings.hpp"

namespace spotwise {

struct DeconvolveJob {
  std::filesystem::path reference;
  std::filesystem::path labels;  ///< A table, in place of the reference's own.
  std::filesystem::path model;   ///< A saved model, in place of the reference and the settings.
  std::vector<std::filesystem::path> spatial;
  std::filesystem::path samples;      ///< A sample sheet, in place of `spatial`.
  std::filesystem::path positions;    ///< A table, in place of the tissue's own.
  std::filesystem::path proportions;  ///< A table that takes the deconvolution's place, for a job that goes on from it.
  Destination out;
  std::string cell_type_key = "cell_type";
  std::string slice_key;  ///< If empty, a column named "slice" is used where there is one.
  std::string layer;      ///< If empty, the counts are looked for.
  Settings settings;
  bool resume = false;     ///< Go on from the checkpoint in `out`, if there is one.
  Index memory_limit = 0;  ///< Bytes a rank; if zero, the system's limits apply.
};

/// Writes proportions.csv, result.h5ad, run.json and any model that it learns to `job.out`, or leaves the results in
/// that folder as they were. Collective.
/// @throws InputError on a fault in the files or settings, or if the job cannot fit its memory.
void deconvolve(const Context& context, const DeconvolveJob& job);

/// Says what the job's inputs hold, and how much memory each of `ranks` ranks will need. Writes no file. Collective.
/// @throws InputError on whatever deconvolve() would refuse in the files' structure.
[[nodiscard]] std::string check_job(const Context& context, const DeconvolveJob& job, Index ranks);

/// Says what the reference alone holds, or the tissue alone. Collective.
[[nodiscard]] std::string check_files(const Context& context, const DeconvolveJob& job);

}  // namespace spotwise

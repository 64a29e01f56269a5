#pragma once
#include <optional>

#include "app/deconvolve.hpp"
#include "data/reference.hpp"
#include "data/tissue.hpp"
#include "formats/checkpoint.hpp"
#include "pipeline/model.hpp"

namespace spotwise {

/// A job's files, open and matched. It has a reference and its labels, or else a model.
struct Inputs {
  std::optional<Input> reference;
  Labels labels;
  std::optional<Model> model;
  Settings settings;  ///< The job's, or the model's.
  std::vector<SampleEntry> samples;
  std::vector<Input> spatial;  ///< For each of those. Only the first keeps its genes' names.
  SharedGenes genes;
  std::vector<SmallIndex> model_columns;  ///< Each of the model's genes among the shared ones; negative if missing.

  /// The model's, or the reference's labels.
  [[nodiscard]] std::vector<std::string> types() const;
};

/// Refuses whatever can be refused from the files' structure, before any long work. Collective.
[[nodiscard]] Inputs inspect(const Communicator& comm, const DeconvolveJob& job, RunLog& log);

/// Collective.
[[nodiscard]] Tissue open_tissue(const Communicator& comm, const DeconvolveJob& job, const Inputs& inputs, RunLog& log);

/// Every file that the job reads.
[[nodiscard]] std::vector<std::filesystem::path> input_files(const DeconvolveJob& job, const Inputs& inputs);

/// Collective.
[[nodiscard]] Fingerprint fingerprint_job(const DeconvolveJob& job, const Inputs& inputs, const Tissue& tissue);

}  // namespace spotwise

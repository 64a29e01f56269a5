#pragma once
#include <optional>

#include "spotwise/deconvolve/deconvolve.hpp"
#include "spotwise/deconvolve/model.hpp"
#include "spotwise/io/checkpoint.hpp"
#include "spotwise/io/reference.hpp"

namespace spotwise {

/// A job's files, open and matched. It has a reference and its labels, or else a model.
struct Inputs {
  std::optional<H5adInput> reference;
  Labels labels;
  std::optional<Model> model;
  Settings settings;  ///< The job's, or the model's.
  std::vector<H5adInput> spatial;
  SharedGenes genes;
  std::vector<SmallIndex> model_columns;  ///< Each of the model's genes among the shared ones; negative if missing.
};

/// Refuses whatever can be refused from the files' structure, before any long work. Collective.
[[nodiscard]] Inputs inspect(const Communicator& comm, const DeconvolveJob& job, RunLog& log);

/// Collective.
[[nodiscard]] Fingerprint fingerprint_job(const Communicator& comm, const DeconvolveJob& job,
                                          const std::vector<std::string>& slices);

}  // namespace spotwise

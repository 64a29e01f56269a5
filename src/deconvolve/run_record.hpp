#pragma once
#include "inputs.hpp"
#include "spotwise/io/results.hpp"

namespace spotwise {

struct FinishedRun {
  const DeconvolveJob& job;
  const Inputs& inputs;
  const Model& model;
  const Tissue& tissue;
  const Checkpoint& checkpoint;
  const Estimates& estimates;
};

/// The text of run.json. Collective.
[[nodiscard]] std::string describe_run(const FinishedRun& run, const RunLog& log);

/// Whether `out` has all the files named, and a run.json from the job of that digest. Collective.
[[nodiscard]] bool is_finished(const Communicator& comm, const std::filesystem::path& out,
                               const std::vector<std::string>& names, const std::string& job_digest);

}  // namespace spotwise

#pragma once
#include "app/inputs.hpp"
#include "formats/json.hpp"

namespace spotwise {

/// A job on files whose inputs are open and sound, and which fits its memory.
struct OpenJob {
  const DeconvolveJob& job;
  const Inputs& inputs;
  const Plan& plan;
};

/// These two are for run.json. The second is collective.
[[nodiscard]] Json describe_study(const StudyEstimates& found);
[[nodiscard]] Json describe_run(const Communicator& comm, const OpenJob& open, const CheckpointFolder& checkpoint,
                                const Analysis& done);

/// The options that change what is written, but not the fractions.
[[nodiscard]] Json describe_outputs(const OpenJob& open);

/// What a study adds to its job's.
[[nodiscard]] Fingerprint fingerprint_study(const Design& design, const StudyOptions& options,
                                            const DetailOptions& details);

/// Whether `out` has all the files named, and a run.json from the job of that digest and those `outputs`. Collective.
[[nodiscard]] bool is_finished(const Communicator& comm, const std::filesystem::path& out,
                               const std::vector<std::string>& names, const std::string& job_digest,
                               const Json& outputs);

}  // namespace spotwise

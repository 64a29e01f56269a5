#pragma once
#include "app/job.hpp"

namespace spotwise {

/// For run.json. Collective.
[[nodiscard]] Json describe_run(const Communicator& comm, const OpenJob& open, const CheckpointFolder& checkpoint,
                                const Deconvolution& done);

/// The options that change what is written, but not the fractions.
[[nodiscard]] Json describe_outputs(const OpenJob& open);

/// Collective.
[[nodiscard]] Json count_classes(const Communicator& comm, const CellLabels& labels);

/// Whether `out` has all the files named, and a run.json from the job of that digest and those `outputs`. Collective.
[[nodiscard]] bool is_finished(const Communicator& comm, const std::filesystem::path& out,
                               const std::vector<std::string>& names, const std::string& job_digest,
                               const Json& outputs);

}  // namespace spotwise

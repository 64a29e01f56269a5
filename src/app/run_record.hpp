#pragma once
#include "app/job.hpp"

namespace spotwise {

/// For run.json. Collective.
[[nodiscard]] Json describe_run(const Communicator& comm, const OpenJob& open, const CheckpointFolder& checkpoint,
                                const Deconvolution& done);

/// Whether `out` has all the files named, and a run.json from the job of that digest. Collective.
[[nodiscard]] bool is_finished(const Communicator& comm, const std::filesystem::path& out,
                               const std::vector<std::string>& names, const std::string& job_digest, bool with_layers);

}  // namespace spotwise

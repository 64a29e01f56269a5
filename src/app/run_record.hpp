#pragma once
#include "app/sequel.hpp"

namespace spotwise {

/// For run.json. Collective.
[[nodiscard]] Json describe_run(const DeconvolveJob& job, const Model& model, const Deconvolved& run);

/// Whether `out` has all the files named, and a run.json from the job of that digest. Collective.
[[nodiscard]] bool is_finished(const Communicator& comm, const std::filesystem::path& out,
                               const std::vector<std::string>& names, const std::string& job_digest);

}  // namespace spotwise

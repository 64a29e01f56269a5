#pragma once
#include "base/parallel/communicator.hpp"
#include "base/run_log.hpp"
#include "formats/json.hpp"

namespace spotwise {

/// What run.json holds: the version and the machine, the log's warnings, what each stage and rank cost, and `facts`.
/// Ends the log's last stage. Collective.
[[nodiscard]] Json make_run_json(const Communicator& comm, const Json& facts, RunLog& log);

}  // namespace spotwise

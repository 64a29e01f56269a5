#pragma once
#include "commands.hpp"
#include "spotwise/deconvolve/deconvolve.hpp"

namespace spotwise {

/// Adds the options that name a job's inputs and settings.
void add_job_options(CLI::App& command, DeconvolveJob& job);

/// Refuses options that were given but would have no effect.
void check_job_options(const CLI::App& command, const DeconvolveJob& job);

}  // namespace spotwise

#pragma once
#include "commands.hpp"

namespace spotwise {

/// Adds the options that name a job's inputs and settings.
void add_job_options(CLI::App& command, DeconvolveJob& job);
/// Adds those of a run. Once they are parsed, the result gives its context.
[[nodiscard]] std::function<Context()> add_run_options(CLI::App& command, const Process& process, DeconvolveJob& job);
/// Adds those that say what a sheet's columns are.
void add_column_options(CLI::App& command, std::vector<std::string>& covariates, ColumnOptions& columns);
/// Adds those that only `atlas` has.
void add_atlas_options(CLI::App& command, AtlasJob& job);

/// Refuses options that were given but would have no effect.
void check_job_options(const CLI::App& command, const DeconvolveJob& job);

}  // namespace spotwise

#include "app/check_job.hpp"
#include "job_options.hpp"

namespace spotwise {

void add_check(CLI::App& program, const Process& process) {
  const auto job = std::make_shared<AtlasJob>();
  const auto ranks = std::make_shared<Index>(0);
  CLI::App& command = *program.add_subcommand("check", "Say what a job's inputs hold, and how much memory it needs");
  add_job_options(command, job->deconvolution);
  add_atlas_options(command, *job);
  command.add_option("--ranks", *ranks, "Ranks to plan for [those of this run]")->check(between(1, 1e6));
  add_destination(command, job->deconvolution.out, "Ignored, so that a job's own options serve");
  command.footer(
      "Examples:\n  spotwise check --spatial sample1/outs\n  spotwise check --reference cells.h5ad --spatial "
      "spots.h5ad --ranks 8");
  command.callback([job, ranks, &command, &process] {
    if (!has_one_side(job->deconvolution)) check_job_options(command, job->deconvolution);
    ContextOptions quiet = process.options();
    quiet.log = {};  // the warnings are part of what it prints
    const Context context(quiet);
    if (*ranks == 0) *ranks = context.ranks();
    const std::string report = check_job(context, *job, *ranks);
    if (process.is_root()) fmt::print("{}", report);
  });
}

}  // namespace spotwise

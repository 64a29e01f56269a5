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
    const DeconvolveJob& inputs = job->deconvolution;
    ContextOptions quiet = process.options();
    quiet.log = {};  // the warnings are part of what it prints
    const Context context(quiet);
    if (*ranks == 0) *ranks = context.ranks();
    const bool has_tissue = !inputs.spatial.empty() || !inputs.samples.empty();
    const bool is_study = !inputs.samples.empty();
    const bool one_side = inputs.model.empty() && inputs.reference.empty() == has_tissue;
    if (!one_side) check_job_options(command, inputs);
    const std::string report = one_side   ? check_files(context, inputs)
                               : is_study ? check_atlas(context, *job, *ranks)
                                          : check_job(context, inputs, *ranks);
    if (process.is_root()) fmt::print("{}", report);
  });
}

}  // namespace spotwise

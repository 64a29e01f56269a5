#include "base/error.hpp"
#include "job_options.hpp"

namespace spotwise {

void add_atlas(CLI::App& program, const Process& process) {
  const auto job = std::make_shared<AtlasJob>();
  CLI::App& command =
      *program.add_subcommand("atlas", "Find which genes change, in which cell type, between conditions");
  add_job_options(command, job->deconvolution);
  const auto context = add_run_options(command, process, job->deconvolution);
  add_atlas_options(command, *job);
  command.get_option("--samples")->description("Table of sample, path, condition, replicate and any covariates");
  command.footer(
      "Example:\n  spotwise atlas --reference cells.h5ad --samples samples.csv --baseline control --out results");
  command.callback([job, context, &command] {
    check_job_options(command, job->deconvolution);
    check_options(job->options);
    if (job->deconvolution.samples.empty() && job->options.region_key.empty())
      refuse("--samples is required, unless --region-key is given");
    run(context(), *job);
  });
}

}  // namespace spotwise

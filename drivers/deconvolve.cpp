#include "job_options.hpp"

namespace spotwise {

void add_deconvolve(CLI::App& program, const Process& process) {
  const auto job = std::make_shared<DeconvolveJob>();
  CLI::App& command = *program.add_subcommand("deconvolve", "Estimate each spot's fractions of cell types");
  add_job_options(command, *job);
  const auto context = add_run_options(command, process, *job);
  command.footer(
      "Examples:\n  spotwise deconvolve --reference cells.h5ad --spatial spots.h5ad --out results\n"
      "  spotwise deconvolve --markers markers.csv --spatial spots.h5ad --out results\n"
      "  spotwise deconvolve --model results/model.h5ad --spatial more.h5ad --out more-results");
  command.callback([job, context, &command] {
    check_job_options(command, *job);
    run(context(), *job);
  });
}

}  // namespace spotwise

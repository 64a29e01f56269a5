#include "job_options.hpp"

namespace spotwise {

void add_check(CLI::App& program) {
  const auto job = std::make_shared<DeconvolveJob>();
  const auto ranks = std::make_shared<Index>(Communicator::world().size());
  CLI::App& command = *program.add_subcommand("check", "Say what a job's inputs hold, and how much memory it needs");
  add_job_options(command, *job);
  command.add_option("--ranks", *ranks, "Ranks to plan for [those of this run]")->check(between(1, 1e6));
  command.add_option("--out", job->out, "Ignored, so that a job's own options serve")->type_name("DIR");
  command.footer("Example:\n  spotwise check --reference cells.h5ad --spatial spots.h5ad --ranks 8");
  command.callback([job, ranks, &command] {
    check_job_options(command, *job);
    const std::string report = check_job(Communicator::world(), *job, *ranks);
    if (Communicator::world().is_root()) fmt::print("{}", report);
  });
}

}  // namespace spotwise

#include <csignal>

#include "commands.hpp"
#include "spotwise/core/error.hpp"
#include "spotwise/parallel/communicator.hpp"
#include "spotwise/parallel/runtime.hpp"

namespace {

void run(const spotwise::Runtime& runtime, int argc, char** argv) {
  CLI::App program("Finds which cell types each spot of a tissue holds, and what each type expresses.", "spotwise");
  program.set_version_flag("--version", spotwise::Runtime::version());
  program.require_subcommand(1);
  program.get_formatter()->column_width(40);
  spotwise::add_deconvolve(program);
  spotwise::add_dsection(program);
  spotwise::add_atlas(program);
  spotwise::add_check(program);
  spotwise::add_simulate(program);
  spotwise::add_evaluate(program);
  program.parse_complete_callback([&] {
    if (!runtime.device_fault().empty()) throw std::runtime_error(runtime.device_fault());
  });
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (spotwise::Communicator::world().is_root()) program.exit(request);
  } catch (const CLI::ParseError& error) {
    spotwise::refuse("{} (see --help)", error.what());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const spotwise::Runtime runtime;
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then fails a write, which we report, instead of killing us
  try {
    run(runtime, argc, argv);
    return 0;
  } catch (const std::exception& error) {
    return spotwise::Runtime::fail(error);
  }
}

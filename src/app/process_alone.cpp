#include <cstdlib>

#include "app/process.hpp"
#include "base/error.hpp"

namespace spotwise {

Process::Process() = default;
Process::~Process() = default;

ContextOptions Process::options() const {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* ranks = std::getenv(name); ranks != nullptr && std::strtol(ranks, nullptr, 10) > 1)
      refuse("this build has no MPI, so its {} ranks would each do the whole job; start one, or use the cluster build",
             ranks);
  }
  return {.log = terminal_log()};
}

int Process::fail(const std::exception& error) const {
  fmt::print(stderr, "spotwise: {}\n", message_of(error));
  return exit_status(error);
}

}  // namespace spotwise

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

#include "app/link_watch.hpp"
#include "app/process.hpp"

namespace spotwise {
namespace {

using namespace std::chrono_literals;

void set_default(const char* variable, const std::string& value) { setenv(variable, value.c_str(), 0); }

bool is_lone() {
  constexpr std::array launcher_variables{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "SLURM_STEP_ID"};
  return std::ranges::none_of(launcher_variables, [](const char* name) { return std::getenv(name) != nullptr; });
}

/// As far as the launcher says.
bool is_on_one_node() {
  const char* all = std::getenv("OMPI_COMM_WORLD_SIZE");
  const char* here = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  return is_lone() || (all != nullptr && here != nullptr && std::string_view(all) == here);
}

/// A lone process needs no daemon and no network, and Open MPI takes a third of a second to set those up.
void shorten_lone_start() {
  set_default("OMPI_MCA_ess_singleton_isolated", "1");
  set_default("OMPI_MCA_orte_create_session_dirs", "0");  // lone processes share one, and remove it under each other
  set_default("OMPI_MCA_btl", "self");
  set_default("HWLOC_COMPONENTS", "-gl,-opencl,-pci");
}

std::optional<LinkWatch> link_watch;

bool all_ranks_fail_soon(MPI_Comm failed_ranks) {
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(failed_ranks, &barrier);
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  int arrived = 0;
  while (MPI_Test(&barrier, &arrived, MPI_STATUS_IGNORE), arrived == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return arrived != 0;
}

}  // namespace

Process::Process() {
  unsetenv("PETSC_OPTIONS");  // they are meant for other programs, and would change a run unseen
  unsetenv("PETSC_OPTIONS_YAML");
  const bool on_one_node = is_on_one_node();
  if (is_lone()) shorten_lone_start();
  if (on_one_node) set_default("OMPI_MCA_pml", "ob1");  // looking for a network takes a fifth of a second
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, on_one_node ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &provided);
  if (!on_one_node && provided == MPI_THREAD_MULTIPLE) link_watch.emplace();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  failed_ranks_ = MPI_Comm_c2f(copy);
}

Process::~Process() {
  link_watch.reset();
  MPI_Finalize();
}

ContextOptions Process::options() const {
  return {.communicator = MPI_Comm_c2f(MPI_COMM_WORLD), .log = terminal_log()};
}

int Process::fail(const std::exception& error) const {
  if (all_ranks_fail_soon(MPI_Comm_f2c(failed_ranks_))) {
    if (is_root()) fmt::print(stderr, "spotwise: {}\n", message_of(error));
  } else {
    fmt::print(stderr, "spotwise: rank {}: {}\n", rank_, message_of(error));
    MPI_Abort(MPI_COMM_WORLD, exit_status(error));
  }
  return exit_status(error);
}

}  // namespace spotwise

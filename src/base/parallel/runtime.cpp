#include "base/parallel/runtime.hpp"

#include <hdf5.h>
#include <mpi.h>
#include <petscsys.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/device.hpp"
#include "base/error.hpp"
#include "base/parallel/communicator.hpp"
#include "base/parallel/kokkos_session.hpp"
#include "version.hpp"

namespace spotwise {
namespace {

using namespace std::chrono_literals;

/// Only ranks that have failed use it, so its calls cannot be matched with those of ranks that still work.
MPI_Comm failed_ranks = MPI_COMM_NULL;

void set_default(const char* variable, const std::string& value) { setenv(variable, value.c_str(), 0); }

/// A lone process needs no daemon and no network, and Open MPI takes a third of a second to set those up.
void shorten_lone_start() {
  constexpr std::array launcher_variables{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "SLURM_STEP_ID"};
  if (std::ranges::any_of(launcher_variables, [](const char* name) { return std::getenv(name) != nullptr; })) return;
  set_default("OMPI_MCA_ess_singleton_isolated", "1");
  set_default("OMPI_MCA_orte_create_session_dirs", "0");  // lone processes share one, and remove it under each other
  set_default("OMPI_MCA_pml", "ob1");
  set_default("OMPI_MCA_btl", "self");
  set_default("HWLOC_COMPONENTS", "-gl,-opencl,-pci");
}

int fair_share_of_cores() {
  cpu_set_t own;
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof(own), &own);
  for (const int core : cores_of_openmp_places()) CPU_SET(core, &own);
  int sharers = 0;
  for (cpu_set_t other : Communicator::world().gather_on_node(own)) {
    CPU_AND(&other, &other, &own);
    sharers += static_cast<int>(CPU_COUNT(&other) > 0);
  }
  return std::max(1, CPU_COUNT(&own) / std::max(1, sharers));
}

/// Without the options that a user keeps for other programs, which would change a run unseen.
void start_petsc() {
  unsetenv("PETSC_OPTIONS");
  unsetenv("PETSC_OPTIONS_YAML");
  // PETSc keeps these pointers, and heeds -skip_petscrc only among its arguments.
  static std::array<std::string, 3> words{"spotwise", "-skip_petscrc", "-no_signal_handler"};
  static std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  int count = words.size();
  char** list = arguments.data();
  if (PetscInitialize(&count, &list, nullptr, nullptr) != 0) throw std::runtime_error("PETSc could not start");
}

bool all_ranks_fail_soon() {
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

Runtime::Runtime() {
  // HDF5 crashes in its own shutdown once a full disk has failed a file's closing. Started so, it has none.
  H5dont_atexit();
  H5open();
  shorten_lone_start();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_dup(MPI_COMM_WORLD, &failed_ranks);
  const int threads = fair_share_of_cores();
  if (std::getenv("OMP_NUM_THREADS") == nullptr) set_default("KOKKOS_NUM_THREADS", std::to_string(threads));
  set_default("KOKKOS_DISABLE_WARNINGS", "1");  // it asks for pinned threads, which is the launcher's business
  const Communicator world = Communicator::world();
  const std::vector<int> neighbours = world.gather_on_node(world.rank());
  try {
    world.together(
        [&] { device::choose(static_cast<int>(std::ranges::find(neighbours, world.rank()) - neighbours.begin())); });
    start_kokkos();
  } catch (const std::runtime_error& error) {
    device_fault_ = error.what();
  }
  start_petsc();
}

Runtime::~Runtime() {
  PetscFinalize();
  if (device_fault_.empty()) stop_kokkos();
  MPI_Comm_free(&failed_ranks);
  MPI_Finalize();
}

std::string Runtime::version() { return SPOTWISE_VERSION; }

int Runtime::fail(const std::exception& error) {
  const int status = dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  const char* message = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
  const Communicator comm(failed_ranks);
  if (all_ranks_fail_soon()) {
    if (comm.is_root()) fmt::print(stderr, "spotwise: {}\n", message);
  } else {
    fmt::print(stderr, "spotwise: rank {}: {}\n", comm.rank(), message);
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  return status;
}

}  // namespace spotwise

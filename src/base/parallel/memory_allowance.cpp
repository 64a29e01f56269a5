#include "base/parallel/memory_allowance.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace spotwise {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = HUGE_VAL;

double page_bytes() { return static_cast<double>(sysconf(_SC_PAGESIZE)); }

/// The lowest limit of this process's groups and their ancestors, under either version of control groups.
double control_group_limit() {
  double lowest = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    fs::path folder = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const fs::path& part : fs::path(line.substr(line.find('/')))) {
      folder /= part.relative_path();
      std::ifstream file(folder / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (double bytes = 0; file >> bytes) lowest = std::min(lowest, bytes);
    }
  }
  return lowest;
}

double number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtod(text, nullptr) : 0;
}

double slurm_limit() {
  const double mebibytes =
      std::max(number_in("SLURM_MEM_PER_NODE"), number_in("SLURM_MEM_PER_CPU") * number_in("SLURM_CPUS_ON_NODE"));
  return mebibytes > 0 ? mebibytes * 0x1p20 : unlimited;
}

/// What `ulimit -v` leaves for resident memory, after the libraries and stacks that are mapped but never touched.
double address_space_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unlimited;
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return static_cast<double>(limit.rlim_cur) - (mapped - resident) * page_bytes();
}

}  // namespace

MemoryAllowance find_memory_allowance(const Communicator& comm) {
  const auto sharers = static_cast<double>(comm.on_this_node().size());
  constexpr std::array sources{"its share of the node's memory", "its share of the SLURM job's memory",
                               "its share of the control group's limit", "what ulimit -v leaves"};
  std::array negated{-static_cast<double>(sysconf(_SC_PHYS_PAGES)) * page_bytes() / sharers, -slurm_limit() / sharers,
                     -control_group_limit() / sharers, -address_space_limit()};
  comm.maximise(negated);
  const auto* tightest = std::ranges::max_element(negated);
  return {-*tightest, sources[tightest - negated.data()]};
}

}  // namespace spotwise

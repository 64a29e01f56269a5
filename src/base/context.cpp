#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "base/device.hpp"
#include "base/error.hpp"
#include "base/parallel/transport.hpp"
#include "base/session.hpp"
#include "version.hpp"

namespace spotwise {
namespace {

constexpr Index most_threads = 4096;

/// Ranks that may run on the same cores share them out.
Index fair_share_of_cores(const Communicator& node) {
  cpu_set_t own;
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof(own), &own);
  for (const int core : cores_of_openmp_places()) CPU_SET(core, &own);
  int sharers = 0;
  for (cpu_set_t other : node.gather_all(std::vector{own})) {
    CPU_AND(&other, &other, &own);
    sharers += static_cast<int>(CPU_COUNT(&other) > 0);
  }
  return std::max(1, CPU_COUNT(&own) / std::max(1, sharers));
}

/// Launchers show a rank all of its node's GPUs, some, or one. So the ranks take turns, those with the least choice
/// first, and each takes the least used of those that it sees.
int choose_device(const Communicator& node, const std::vector<std::string>& visible) {
  if (!device::is_separate()) return 0;
  const std::vector<std::string> seen = node.gather_all(visible);
  const std::vector<Index> counts = node.gather_all(std::vector<Index>{std::ssize(visible)});
  std::vector<int> turns(node.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::stable_sort(turns, {}, [&](int rank) { return counts[rank]; });
  std::map<std::string, int> users;
  for (auto rank = turns.begin();; ++rank) {
    const auto choices = std::span(seen).subspan(std::reduce(counts.begin(), counts.begin() + *rank), counts[*rank]);
    const auto taken = std::ranges::min_element(choices, {}, [&](const std::string& gpu) { return int{users[gpu]}; });
    if (*rank == node.rank()) return static_cast<int>(taken - choices.begin());
    ++users[*taken];
  }
}

Workers start_workers(const Communicator& comm, Index threads) {
  const Communicator node = comm.on_this_node();
  const Index share = fair_share_of_cores(node);
  std::vector<std::string> visible;
  comm.together([&] {
    if (threads < 0 || threads > most_threads)
      refuse("threads: '{}' is not a number from 0 to {}", threads, most_threads);
    visible = device::visible();
  });
  const int device = choose_device(node, visible);
  comm.together([&] { device::require_usable(device); });
  if (const char* asked = std::getenv("OMP_NUM_THREADS"); threads == 0 && asked != nullptr)
    threads = std::strtol(asked, nullptr, 10);
  return {threads > 0 ? threads : share, device};
}

}  // namespace

std::string version() { return SPOTWISE_VERSION; }

Session::Session(ContextOptions options)
    : comm(options.communicator ? Communicator(connect(*options.communicator)) : Communicator()),
      workers(start_workers(comm, options.threads)),
      log(comm, std::move(options.log), std::move(options.cancelled)) {
  const Workers::Lease lease(workers);  // NCCL starts on the GPU of the calling thread
  comm = comm.with_transport(options.transport);
  if (const std::string cause = comm.transport().why_not_nccl(); !cause.empty())
    log.warn(
        fmt::format("NCCL could not start ({}), so the GPUs exchange data through their hosts, which is slower. "
                    "NCCL_DEBUG=WARN says more; under SLURM, try --gpu-bind=none",
                    cause));
}

Context::Context(ContextOptions options) : session_(std::make_unique<Session>(std::move(options))) {}
Context::~Context() = default;

int Context::rank() const { return session_->comm.rank(); }
int Context::ranks() const { return session_->comm.size(); }
Index Context::threads() const { return session_->workers.threads(); }
const std::vector<std::string>& Context::warnings() const { return session_->log.warnings(); }
const std::vector<std::string>& Context::choices() const { return session_->log.choices(); }

Call::Call(const Context& context) : session_(context.session()), lease_(session_.workers) { ++session_.calls; }

Call::~Call() noexcept(false) {
  if (--session_.calls > 0) return;
  if (std::uncaught_exceptions() > errors_under_way_) session_.log.abandon();
  session_.log.forget_what_was_said();
  session_.log.end();
}

}  // namespace spotwise

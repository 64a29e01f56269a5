#include <sched.h>

#include <algorithm>
#include <cstdlib>

#include "base/device.hpp"
#include "base/error.hpp"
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

Workers start_workers(const Communicator& comm, Index threads) {
  const Communicator node = comm.on_this_node();
  const Index share = fair_share_of_cores(node);
  int device = 0;
  comm.together([&] {
    if (threads < 0 || threads > most_threads)
      refuse("threads: '{}' is not a number from 0 to {}", threads, most_threads);
    device = device::choose(node.rank());
  });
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
  comm = comm.with_transport(options.transport);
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

#pragma once
#include <chrono>
#include <memory>
#include <string>

#include "base/parallel/communicator.hpp"
#include "base/parallel/shared_failure.hpp"
#include "spotwise/context.hpp"

namespace spotwise {

/// Messages between the ranks' kernel memories. Those between two ranks match in order; empty ones are skipped.
struct Exchange {
  struct Message {
    int rank;
    Real* values;
    Index count;
  };

  std::vector<Message> sends;
  std::vector<Message> receives;
};

/// Carries the halo, the gradient sums and the moved rows. Every call is collective, also on a rank with nothing to
/// send, and comes after the kernels launched before it. One exchange may be under way at a time.
class Transport {
 public:
  Transport() = default;
  virtual ~Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  [[nodiscard]] virtual const char* name() const = 0;
  /// The cause, if this stands in for an NCCL that failed to start.
  [[nodiscard]] virtual std::string why_not_nccl() const { return {}; }
  /// Kernels that touch none of its messages may run until finish().
  virtual void start(const Exchange& exchange) = 0;
  virtual void finish() = 0;
  /// Each rank has filled its even_part() of `values`; afterwards all have all.
  virtual void share(Real* values, Index count) = 0;
};

/// Collective.
/// @throws InputError if NCCL is asked for and cannot serve.
[[nodiscard]] std::shared_ptr<Transport> make_transport(const Communicator& comm, TransportKind kind);

struct NcclUnusable : SharedFailure {
  NcclUnusable(const std::string& message, std::string why) : SharedFailure(message), cause(std::move(why)) {}
  std::string cause;
};

[[nodiscard]] bool has_nccl();
/// An exchange that fails, or outlasts `patience`, aborts the NCCL communicator and throws std::runtime_error.
/// @throws NcclUnusable on every rank, if it fails to start or to carry a first message on any.
[[nodiscard]] std::shared_ptr<Transport> make_nccl_transport(
    const Communicator& comm, std::chrono::milliseconds patience = std::chrono::minutes(10));

}  // namespace spotwise

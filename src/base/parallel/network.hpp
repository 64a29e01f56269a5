#pragma once
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// What one rank has done with the others.
struct Traffic {
  Index bytes = 0;  ///< Sent. A collective counts for its whole buffer, and a sum for twice that.
  Index halo_bytes = 0;
  Index messages = 0;  ///< Sent or received, from point to point.
  Index collectives = 0;
  double seconds_waiting = 0;  ///< Inside exchanges, which is mostly waiting for other ranks.

  void count_message(Index size) {
    bytes += size;
    messages += size > 0 ? 1 : 0;
  }
  void add(const Traffic& more) {
    bytes += more.bytes;
    halo_bytes += more.halo_bytes;
    messages += more.messages;
    collectives += more.collectives;
    seconds_waiting += more.seconds_waiting;
  }

  [[nodiscard]] Traffic since(const Traffic& before) const {
    return {bytes - before.bytes, halo_bytes - before.halo_bytes, messages - before.messages,
            collectives - before.collectives, seconds_waiting - before.seconds_waiting};
  }
};

/// The few operations that cross ranks; Communicator builds the rest on them. The cluster build has MPI's, and the
/// portable build has none.
class Network {
 public:
  Network() = default;
  virtual ~Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual Traffic& traffic() = 0;
  /// Whether messages may lie in a GPU's memory.
  [[nodiscard]] virtual bool reaches_device() const = 0;

  // These are collective, and work as Communicator's do.
  [[nodiscard]] virtual std::shared_ptr<Network> on_this_node() = 0;
  [[nodiscard]] virtual std::shared_ptr<Network> split(int first_ranks) = 0;
  virtual void broadcast(void* data, std::size_t bytes) = 0;
  virtual void add_up(std::span<Index> values) = 0;
  [[nodiscard]] virtual Index sum_before(Index value) = 0;
  virtual void maximise(std::span<double> values) = 0;
  [[nodiscard]] virtual std::vector<Index> gather_counts(Index count) = 0;
  virtual void gather_elements(const void* own, void* all, const std::vector<Index>& counts,
                               std::size_t element_bytes) = 0;
  /// Sends counts[r] to rank r, and returns what each rank sent here. A zero costs no message.
  [[nodiscard]] virtual std::vector<Index> exchange_counts(const std::vector<Index>& counts) = 0;

  /// Between two ranks, messages match in the order posted; empty ones are skipped.
  virtual void send(int rank, const void* data, std::size_t bytes) = 0;
  virtual void receive(int rank, void* data, std::size_t bytes) = 0;
  /// The buffers of those must stay untouched until this returns.
  virtual void wait() = 0;
  /// Lets messages move on, while the caller waits for something else.
  virtual void poll() = 0;
};

/// A private copy of the MPI communicator that has this Fortran handle. Collective.
[[nodiscard]] std::shared_ptr<Network> connect(int communicator);

}  // namespace spotwise

#pragma once
#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/index.hpp"

namespace spotwise {

class Transport;
enum class TransportKind : std::uint8_t;

/// One vector for each rank.
template <class T>
using Parcels = std::vector<std::vector<T>>;

/// The ranks of a job. It does not own its MPI communicator. Everything but the accessors is collective, and the
/// element types must be trivially copyable.
class Communicator {
 public:
  /// For host data alone, unless it has one rank.
  explicit Communicator(MPI_Comm handle);
  /// For the kernels' data too. Collective, and all copies must end before the Runtime does.
  Communicator(MPI_Comm handle, TransportKind kind);
  [[nodiscard]] static Communicator world() { return Communicator(MPI_COMM_WORLD); }
  [[nodiscard]] static Communicator self() { return Communicator(MPI_COMM_SELF); }

  [[nodiscard]] MPI_Comm handle() const { return handle_; }
  [[nodiscard]] Transport& transport() const;
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  /// Runs `work`, which must not communicate. If it throws on any rank, all throw the lowest such rank's error.
  void together(const std::function<void()>& work) const;
  /// Likewise, with the root alone doing the work.
  void on_root(const std::function<void()>& work) const;

  /// The seconds that this process has spent inside MPI's exchanges, which is mostly waiting for other ranks.
  [[nodiscard]] static double seconds_waiting();
  /// The values of the ranks on this rank's node, in rank order.
  template <class T>
  [[nodiscard]] std::vector<T> gather_on_node(const T& value) const {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    std::vector<T> values = Communicator(node).gather_all(std::vector{value});
    MPI_Comm_free(&node);
    return values;
  }

  [[nodiscard]] Index sum(Index value) const;
  /// Replaces each value by its sum over the ranks.
  void add_up(std::span<Index> values) const;
  /// The sum of `value` over the lower ranks.
  [[nodiscard]] Index sum_before(Index value) const;
  /// Replaces each value by its maximum over the ranks.
  void maximise(std::span<double> values) const;

  /// Every rank's values, joined in rank order.
  template <class T>
  [[nodiscard]] std::vector<T> gather_all(const std::vector<T>& values) const {
    const std::vector<Index> counts = gather_counts(std::ssize(values));
    std::size_t total = 0;
    for (const Index count : counts) total += count;
    std::vector<T> all(total);
    gather_elements(values.data(), all.data(), counts, sizeof(T));
    return all;
  }
  [[nodiscard]] std::vector<std::string> gather_all(const std::vector<std::string>& values) const;

  /// Sends parcels[r] to rank r, and returns what each rank sent here.
  template <class T>
  [[nodiscard]] Parcels<T> exchange(Parcels<T> parcels) const {
    std::vector<Index> counts(size_);
    for (int r = 0; r < size_; ++r) counts[r] = std::ssize(parcels[r]);
    counts = exchange_counts(counts);
    Parcels<T> received(size_);
    std::vector<std::span<const std::byte>> outgoing(size_);
    std::vector<std::span<std::byte>> incoming(size_);
    for (int r = 0; r < size_; ++r) {
      if (r == rank_) continue;
      received[r].resize(counts[r]);
      outgoing[r] = std::as_bytes(std::span(parcels[r]));
      incoming[r] = std::as_writable_bytes(std::span(received[r]));
    }
    exchange_bytes(outgoing, incoming);
    received[rank_] = std::move(parcels[rank_]);
    return received;
  }

  /// Sends each item to rank `destination(item)`. What arrives is in the order of its senders, then of their items.
  template <class T, class Destination>
  [[nodiscard]] std::vector<T> route(std::vector<T> items, const Destination& destination) const {
    if (size_ == 1) return items;
    Parcels<T> parcels(size_);
    for (const T& item : items) parcels[destination(item)].push_back(item);
    items.clear();
    for (const auto& parcel : exchange(std::move(parcels))) items.insert(items.end(), parcel.begin(), parcel.end());
    return items;
  }

  /// Sends counts[r] to rank r, and returns what each rank sent here.
  [[nodiscard]] std::vector<Index> exchange_counts(const std::vector<Index>& counts) const;

 private:
  [[nodiscard]] std::vector<Index> gather_counts(Index count) const;
  void gather_elements(const void* own, void* all, const std::vector<Index>& counts, std::size_t element_bytes) const;
  void exchange_bytes(const std::vector<std::span<const std::byte>>& outgoing,
                      const std::vector<std::span<std::byte>>& incoming) const;

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Transport> transport_;
};

/// Point-to-point messages in flight. Between two ranks they match in the order posted; empty ones are skipped.
class Transfers {
 public:
  explicit Transfers(const Communicator& comm) : comm_(comm.handle()) {}

  void send(int rank, const void* data, std::size_t bytes);
  void receive(int rank, void* data, std::size_t bytes);
  /// The buffers must stay untouched until this returns.
  void wait();

  /// All that this process has sent in this way, or counted as sent in another.
  [[nodiscard]] static Index bytes_sent();
  static void count_sent(std::size_t bytes);

 private:
  MPI_Comm comm_;
  std::vector<MPI_Request> requests_;
};

}  // namespace spotwise

#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/parallel/network.hpp"

namespace spotwise {

class Transport;
enum class TransportKind;

/// One vector for each rank.
template <class T>
using Parcels = std::vector<std::vector<T>>;

/// End to end.
template <class T>
[[nodiscard]] std::vector<T> join(Parcels<T> parcels) {
  if (parcels.size() == 1) return std::move(parcels[0]);
  std::size_t total = 0;
  for (const std::vector<T>& parcel : parcels) total += parcel.size();
  std::vector<T> all;
  all.reserve(total);
  for (std::vector<T>& parcel : parcels) {
    all.insert(all.end(), parcel.begin(), parcel.end());
    parcel = std::vector<T>();
  }
  return all;
}

/// How parcels travel.
enum class Path : std::uint8_t {
  direct,
  /// By way of other ranks, in log₂(ranks) steps of one message each. For small parcels from or to very many ranks.
  relayed,
  /// Direct unless some rank has very many receivers, so that the messages stay logarithmic in the ranks.
  automatic,
};

/// The ranks of a job. Everything but the accessors is collective, and the element types must be trivially copyable.
class Communicator {
 public:
  /// This process alone.
  Communicator() = default;
  /// For host data alone, unless it has one rank.
  explicit Communicator(std::shared_ptr<Network> network);
  /// The same ranks, for the kernels' data too.
  [[nodiscard]] Communicator with_transport(TransportKind kind) const;
  [[nodiscard]] Communicator on_this_node() const;
  /// Gives the first ranks each other, with a transport, and the rest each other, for host data alone.
  [[nodiscard]] Communicator split(int first_ranks) const;

  /// Several ranks have one, and a lone rank may.
  [[nodiscard]] bool has_network() const { return network_ != nullptr; }
  [[nodiscard]] Network& network() const { return *network_; }
  /// All that this rank has sent and waited so far.
  [[nodiscard]] Traffic traffic() const { return network_ ? network_->traffic() : Traffic(); }
  [[nodiscard]] Transport& transport() const;
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  /// Runs `work`, which must not communicate. If it throws on any rank, all throw the lowest such rank's error.
  void together(const std::function<void()>& work) const;
  /// Likewise, with the root alone doing the work.
  void on_root(const std::function<void()>& work) const;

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
    if (size_ == 1) return values;
    const std::vector<Index> counts = network_->gather_counts(std::ssize(values));
    std::size_t total = 0;
    for (const Index count : counts) total += count;
    std::vector<T> all(total);
    network_->gather_elements(values.data(), all.data(), counts, sizeof(T));
    return all;
  }
  [[nodiscard]] std::vector<std::string> gather_all(const std::vector<std::string>& values) const;

  /// The same on the root alone; the others get nothing.
  template <class T>
  [[nodiscard]] std::vector<T> gather(std::vector<T> values) const {
    Parcels<T> parcels(size_);
    parcels[0] = std::move(values);
    return join(exchange(std::move(parcels), Path::relayed));
  }
  [[nodiscard]] std::vector<std::string> gather(const std::vector<std::string>& values) const;

  /// Gives every rank the root's values.
  template <class... Values>
  void broadcast(Values&... values) const {
    if (size_ > 1) (broadcast_one(values), ...);
  }

  /// What Path::automatic comes to.
  template <class T>
  [[nodiscard]] Path choose_path(const Parcels<T>& parcels) const {
    Index receivers = 0;
    for (int r = 0; r < size_; ++r) receivers += r != rank_ && !parcels[r].empty() ? 1 : 0;
    return path_for(receivers);
  }

  /// Sends parcels[r] to rank r, and returns what each rank sent here.
  template <class T>
  [[nodiscard]] Parcels<T> exchange(Parcels<T> parcels, Path path = Path::automatic) const {
    if (size_ == 1) return parcels;
    if (path == Path::automatic) path = choose_path(parcels);
    Parcels<T> received(size_);
    received[rank_].swap(parcels[rank_]);
    std::vector<std::span<const std::byte>> outgoing;
    outgoing.reserve(size_);
    for (const std::vector<T>& parcel : parcels) outgoing.push_back(std::as_bytes(std::span(parcel)));
    const Room room = [&](int sender, Index bytes) {
      received[sender].resize(bytes / sizeof(T));
      return received[sender].data();
    };
    path == Path::direct ? send_directly(outgoing, room) : relay(outgoing, room);
    return received;
  }

  /// Sends each item to rank `destination(item)`. What arrives is in the order of its senders, then of their items.
  template <class T, class Destination>
  [[nodiscard]] std::vector<T> route(std::vector<T> items, const Destination& destination,
                                     Path path = Path::automatic) const {
    if (size_ == 1) return items;
    Parcels<T> parcels(size_);
    for (const T& item : items) parcels[destination(item)].push_back(item);
    items = std::vector<T>();
    return join(exchange(std::move(parcels), path));
  }

 private:
  [[nodiscard]] Path path_for(Index receivers) const;

  /// Says where a sender's bytes go.
  using Room = std::function<void*(int sender, Index bytes)>;
  void send_directly(const std::vector<std::span<const std::byte>>& parcels, const Room& room) const;
  void relay(const std::vector<std::span<const std::byte>>& parcels, const Room& room) const;

  template <class T>
  void broadcast_one(T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    network_->broadcast(&value, sizeof(T));
  }
  template <class T>
  void broadcast_one(std::vector<T>& values) const {
    std::size_t count = values.size();
    broadcast_one(count);
    values.resize(count);
    network_->broadcast(values.data(), count * sizeof(T));
  }
  void broadcast_one(Table& table) const { broadcast(table.rows, table.columns, table.values); }
  void broadcast_one(SparseRows& rows) const { broadcast(rows.num_columns, rows.offsets, rows.columns, rows.values); }

  std::shared_ptr<Network> network_;
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Transport> transport_;
  TransportKind transport_kind_{};  ///< As it was asked for.
};

}  // namespace spotwise

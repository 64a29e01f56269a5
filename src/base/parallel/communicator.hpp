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

  /// Sends parcels[r] to rank r, and returns what each rank sent here.
  template <class T>
  [[nodiscard]] Parcels<T> exchange(Parcels<T> parcels) const {
    if (size_ == 1) return parcels;
    std::vector<Index> counts(size_);
    for (int r = 0; r < size_; ++r) counts[r] = std::ssize(parcels[r]);
    counts = network_->exchange_counts(counts);
    Parcels<T> received(size_);
    for (int r = 0; r < size_; ++r) {
      if (r == rank_) continue;
      received[r].resize(counts[r]);
      network_->receive(r, received[r].data(), counts[r] * sizeof(T));
      network_->send(r, parcels[r].data(), parcels[r].size() * sizeof(T));
    }
    network_->wait();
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

 private:
  std::shared_ptr<Network> network_;
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Transport> transport_;
};

}  // namespace spotwise

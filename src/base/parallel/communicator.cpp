#include "base/parallel/communicator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

#include "base/parallel/shared_failure.hpp"

namespace spotwise {
namespace {

/// Each text after its length.
std::vector<char> pack_texts(const std::vector<std::string>& texts) {
  std::vector<char> packed;
  for (const std::string& text : texts) {
    std::ranges::copy(std::bit_cast<std::array<char, sizeof(std::size_t)>>(text.size()), std::back_inserter(packed));
    packed.insert(packed.end(), text.begin(), text.end());
  }
  return packed;
}

std::vector<std::string> unpack_texts(const std::vector<char>& packed) {
  std::vector<std::string> texts;
  for (std::size_t next = 0, length = 0; next < packed.size(); next += sizeof(length) + length) {
    std::memcpy(&length, &packed[next], sizeof(length));
    texts.emplace_back(packed.data() + next + sizeof(length), length);
  }
  return texts;
}

/// What precedes a relayed parcel's bytes.
struct Label {
  Index distance;
  Index bytes;
};

}  // namespace

Communicator::Communicator(std::shared_ptr<Network> network)
    : network_(std::move(network)), rank_(network_->rank()), size_(network_->size()) {}

Communicator Communicator::on_this_node() const {
  return size_ == 1 ? Communicator() : Communicator(network_->on_this_node());
}

void Communicator::together(const std::function<void()>& work) const {
  if (size_ == 1) return work();
  std::vector<std::string> failure;  // its kind, then its message
  try {
    work();
  } catch (const InputError& error) {
    failure = {"input", error.what()};
  } catch (const std::bad_alloc&) {
    failure = {"other", "out of memory"};
  } catch (const std::exception& error) {
    failure = {"other", error.what()};
  }
  if (sum(std::ssize(failure)) == 0) return;
  failure = gather_all(failure);
  if (failure[0] == "input") throw InputError(failure[1]);
  throw SharedFailure(failure[1]);
}

void Communicator::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

void Communicator::add_up(std::span<Index> values) const {
  if (size_ > 1) network_->add_up(values);
}

Index Communicator::sum(Index value) const {
  add_up({&value, 1});
  return value;
}

Index Communicator::sum_before(Index value) const { return size_ > 1 ? network_->sum_before(value) : 0; }

void Communicator::maximise(std::span<double> values) const {
  if (size_ > 1) network_->maximise(values);
}

std::vector<std::string> Communicator::gather_all(const std::vector<std::string>& values) const {
  return size_ == 1 ? values : unpack_texts(gather_all(pack_texts(values)));
}

std::vector<std::string> Communicator::gather(const std::vector<std::string>& values) const {
  return size_ == 1 ? values : unpack_texts(gather(pack_texts(values)));
}

// A relayed byte is sent once for every two steps, so the relay must at least halve the messages.
Path Communicator::path_for(Index receivers) const {
  const Index most_direct = 2 * static_cast<Index>(std::bit_width(static_cast<unsigned>(size_ - 1)));
  return size_ - 1 <= most_direct || sum(receivers > most_direct ? 1 : 0) == 0 ? Path::direct : Path::relayed;
}

void Communicator::send_directly(const std::vector<std::span<const std::byte>>& parcels, const Room& room) const {
  std::vector<Index> sizes(size_);
  for (int r = 0; r < size_; ++r) sizes[r] = std::ssize(parcels[r]);
  sizes = network_->exchange_counts(sizes);
  for (int r = 0; r < size_; ++r) {
    if (sizes[r] > 0) network_->receive(r, room(r, sizes[r]), sizes[r]);
    network_->send(r, parcels[r].data(), parcels[r].size());
  }
  network_->wait();
}

// As in Bruck's all-to-all, a parcel that must go d ranks onwards takes the step of each bit that is set in d.
void Communicator::relay(const std::vector<std::span<const std::byte>>& parcels, const Room& room) const {
  Parcels<std::byte> by_distance(size_);
  for (int d = 1; d < size_; ++d) {
    const std::span parcel = parcels[(rank_ + d) % size_];
    by_distance[d].assign(parcel.begin(), parcel.end());
  }
  for (int step = 1; step < size_; step *= 2) {
    Parcels<std::byte> leaving;
    for (int d = step; d < size_; ++d) {
      if ((d & step) == 0 || by_distance[d].empty()) continue;
      const auto label = std::bit_cast<std::array<std::byte, sizeof(Label)>>(Label{d, std::ssize(by_distance[d])});
      leaving.emplace_back(label.begin(), label.end());
      leaving.push_back(std::exchange(by_distance[d], {}));
    }
    const std::vector<std::byte> outgoing = join(std::move(leaving));
    const auto pass_on = [&](const void* from, std::size_t sent, void* to, std::size_t received) {
      network_->receive((rank_ + size_ - step) % size_, to, received);
      network_->send((rank_ + step) % size_, from, sent);
      network_->wait();
    };
    std::array<std::size_t, 2> sizes{outgoing.size(), 0};
    pass_on(sizes.data(), sizeof(std::size_t), &sizes[1], sizeof(std::size_t));
    std::vector<std::byte> incoming(sizes[1]);
    pass_on(outgoing.data(), outgoing.size(), incoming.data(), incoming.size());
    for (auto next = incoming.begin(); next != incoming.end();) {
      Label label{};
      std::memcpy(&label, &*next, sizeof(Label));
      next += sizeof(Label);
      by_distance[label.distance].assign(next, next + label.bytes);
      next += label.bytes;
    }
  }
  for (int d = 1; d < size_; ++d) {
    const std::vector<std::byte> parcel = std::move(by_distance[d]);
    if (!parcel.empty())
      std::memcpy(room((rank_ + size_ - d) % size_, std::ssize(parcel)), parcel.data(), parcel.size());
  }
}

}  // namespace spotwise

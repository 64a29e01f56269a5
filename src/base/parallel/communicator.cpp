#include "base/parallel/communicator.hpp"

#include <new>

namespace spotwise {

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
  throw std::runtime_error(failure[1]);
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
  if (size_ == 1) return values;
  std::vector<Index> lengths;
  std::vector<char> letters;
  for (const std::string& value : values) {
    lengths.push_back(std::ssize(value));
    letters.insert(letters.end(), value.begin(), value.end());
  }
  letters = gather_all(letters);
  std::vector<std::string> all;
  auto next = letters.begin();
  for (const Index length : gather_all(lengths)) {
    all.emplace_back(next, next + length);
    next += length;
  }
  return all;
}

}  // namespace spotwise

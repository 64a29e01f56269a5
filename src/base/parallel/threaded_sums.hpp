#pragma once
#include "base/host_tasks.hpp"
#include "base/parallel/exact_sums.hpp"

namespace spotwise {

/// ExactSums that all threads add to.
class ThreadedSums {
 public:
  ThreadedSums(Index rows, Index columns, double units) : parts_(host_threads(), ExactSums(rows, columns, units)) {}

  /// Calls `add(sums, i)` for each i below `count`.
  template <class Add>
  void add_each(Index count, const Add& add) {
    run_host_tasks(std::ssize(parts_), [&](Index task) {
      const Range own = even_part(count, std::ssize(parts_), task);
      for (Index i = own.begin; i < own.end; ++i) add(parts_[task], i);
    });
  }

  /// Over all ranks, once. Collective.
  [[nodiscard]] ExactSums total(const Communicator& comm) {
    for (; parts_.size() > 1; parts_.pop_back()) parts_[0] += parts_.back();
    parts_[0].add_up(comm);
    return std::move(parts_[0]);
  }

 private:
  std::vector<ExactSums> parts_;
};

}  // namespace spotwise

#include "base/parallel/any_repeat.hpp"

#include <algorithm>
#include <numeric>

#include "base/host_tasks.hpp"
#include "base/random.hpp"

namespace spotwise {

bool any_repeat(const Communicator& comm, std::vector<std::uint64_t> values) {
  values = comm.route(
      std::move(values), [&](std::uint64_t value) { return Random::mix(value) % comm.size(); }, Path::relayed);
  Parcels<std::uint64_t> buckets(256);
  for (const std::uint64_t value : values) buckets[Random::mix(value) >> 56].push_back(value);
  std::vector<Index> repeats(buckets.size());
  run_host_tasks(std::ssize(buckets), [&](Index b) {
    std::ranges::sort(buckets[b]);
    repeats[b] = std::ssize(std::ranges::unique(buckets[b]));
  });
  return comm.sum(std::reduce(repeats.begin(), repeats.end())) > 0;
}

}  // namespace spotwise

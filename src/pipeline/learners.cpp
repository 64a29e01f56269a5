#include "pipeline/learners.hpp"

#include <algorithm>
#include <exception>

#include "base/device.hpp"
#include "base/error.hpp"
#include "base/index.hpp"
#include "base/parallel/shared_failure.hpp"

namespace spotwise {
namespace {

/// Of the sample and its twin together. The default settings need one learner.
constexpr Index spots_per_learner = 20'000;
/// A batch of the autoencoder has work for so many, which is worth its gradients only where messages are cheap.
constexpr Index ranks_per_batch = 4;
/// Spare ranks are idle afterwards, so they must be a small part of the job.
constexpr Index ranks_per_spare_one = 16;
/// A rank would take longer to read and link more spots than the learners take to learn.
constexpr Index most_spots_ahead = 1'000'000;

}  // namespace

Index count_learners(const Settings& settings, Index spots, Index ranks) {
  if (settings.preset == Preset::paper) return ranks;
  const Index needed = divide_up(std::min(spots, settings.sample_spots) + settings.pseudo.spots, spots_per_learner);
  const bool one_cpu_machine = !device::is_separate() && ranks < ranks_per_spare_one;
  return std::min(ranks, std::max(needed, one_cpu_machine ? ranks_per_batch : 1));
}

Index count_spare_ranks(const Settings& settings, Index spots, Index ranks) {
  const Index learners = count_learners(settings, spots, ranks);
  return learners * ranks_per_spare_one <= ranks && spots <= ranks * most_spots_ahead ? learners : 0;
}

Learners::Learners(const Communicator& all, Index count)
    : all_(all), ranks_{0, count}, side_(all.split(static_cast<int>(count))) {}

void Learners::work_apart(RunLog& log, const std::function<void()>& learn,
                          const std::function<void()>& meanwhile) const {
  if (ranks_.size() == all_.size()) return learn();
  std::exception_ptr failure;
  log.set_apart(true);
  try {
    include_this_rank() ? learn() : meanwhile();
  } catch (const InputError&) {
    failure = std::current_exception();
  } catch (const SharedFailure&) {
    failure = std::current_exception();
  } catch (...) {
    log.set_apart(false);
    if (side_.size() > 1) throw;  // the rest of its side may be waiting for this rank
    failure = std::current_exception();
  }
  log.set_apart(false);
  all_.together([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

}  // namespace spotwise

// Streams that run as late as they may: each only as far as a wait, or another stream that follows it, requires. So
// work on one stream overtakes earlier work on the other, and code that lacks a wait reads stale values.
#include <Kokkos_Core.hpp>

#include <array>
#include <cstring>
#include <deque>
#include <optional>
#include <stdexcept>
#include <vector>

#include "mock.hpp"

namespace spotwise {
namespace {

using device::Stream;
using Work = std::function<void()>;

struct Queue {
  std::deque<Work> pending;
  std::size_t done = 0;

  void run_until(std::size_t count) {
    if (done >= count) return;
    const mock::OnDevice open;
    while (done < count) {
      const Work work = std::move(pending.front());
      pending.pop_front();
      ++done;
      work();
    }
  }

  [[nodiscard]] std::size_t given() const { return done + pending.size(); }
};

std::optional<std::vector<Work>> being_recorded;

std::array<Queue, 2>& queues() {
  static std::array<Queue, 2> all;
  return all;
}

Queue& queue_of(Stream stream) { return queues()[static_cast<int>(stream)]; }

}  // namespace

bool mock::stream_is_stuck = false;
mock::Counts mock::counts;

void mock::forbid_while_recording() {
  if (being_recorded) throw std::logic_error("a step that is being recorded waits, allocates or frees");
}

void mock::enqueue(Stream stream, Work work) {
  if (stream == Stream::halo) forbid_while_recording();
  being_recorded ? being_recorded->push_back(std::move(work)) : queue_of(stream).pending.push_back(std::move(work));
}

void mock::drain() {
  forbid_while_recording();
  for (Queue& queue : queues()) queue.run_until(queue.given());
}

namespace device {

void* handle(Stream stream) { return &queue_of(stream); }

bool is_idle(Stream stream) {
  mock::forbid_while_recording();
  Queue& queue = queue_of(stream);
  if (stream == Stream::halo && mock::stream_is_stuck) return false;
  if (queue.pending.empty()) return true;
  queue.run_until(queue.done + 1);
  if (queue.pending.empty()) ++mock::counts.waits;
  return false;
}

void wait(Stream stream) {
  mock::forbid_while_recording();
  if (stream == Stream::halo && mock::stream_is_stuck) throw std::logic_error("a real GPU would hang here");
  ++mock::counts.waits;
  queue_of(stream).run_until(queue_of(stream).given());
}

void follow(Stream later, Stream earlier) {
  mock::enqueue(later, [earlier, count = queue_of(earlier).given()] { queue_of(earlier).run_until(count); });
}

void start_copy(void* to, const void* from, std::size_t bytes, Stream stream) {
  if (bytes == 0) return;
  ++mock::counts.copies;
  mock::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

void start_zeroing(void* memory, std::size_t bytes, Stream stream) {
  if (bytes == 0) return;
  ++mock::counts.copies;
  mock::enqueue(stream, [=] { std::memset(memory, 0, bytes); });
}

void submit(const Work& work) {
  if (!being_recorded) ++mock::counts.launches;
  // A GPU's copy of a kernel does not keep its arrays alive.
  using Records = Kokkos::Impl::SharedAllocationRecord<void, void>;
  Records::tracking_disable();
  mock::enqueue(Stream::kernels, [work] {
    ++mock::counts.kernels;
    work();
  });
  Records::tracking_enable();
}

Work record(const Work& work) {
  being_recorded.emplace();
  try {
    work();
  } catch (...) {
    being_recorded.reset();
    throw;
  }
  const auto parts = std::make_shared<std::vector<Work>>(*std::exchange(being_recorded, std::nullopt));
  return [parts] {
    ++mock::counts.launches;
    mock::enqueue(Stream::kernels, [parts] {
      for (const Work& part : *parts) part();
    });
  };
}

std::shared_ptr<void> allocate_pinned(std::size_t bytes) {
  mock::forbid_while_recording();
  ++mock::counts.allocations;
  return {std::calloc(bytes, 1), [](void* memory) {
            mock::drain();
            std::free(memory);
          }};
}

}  // namespace device
}  // namespace spotwise

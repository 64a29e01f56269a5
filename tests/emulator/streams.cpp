// Streams that run as late as they may: each only as far as a wait, or another stream that follows it, requires. So
// work on one stream overtakes earlier work on another, and code that lacks a wait reads stale values.
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "emulator.hpp"

using namespace spotwise::emulator;

// NOLINTBEGIN(readability-identifier-naming): CUDA's headers name these
struct CUgraph_st {
  std::vector<Work> parts;
};

struct CUgraphExec_st {
  std::shared_ptr<const std::vector<Work>> parts;
};

struct CUstream_st {
  std::deque<Work> pending;
  std::size_t done = 0;
  bool stuck = false;
  cudaGraph_t recording = nullptr;
  bool spoilt = false;  ///< By a wait, in the recording.

  [[nodiscard]] std::size_t given() const { return done + pending.size(); }

  void run_until(std::size_t count) {
    while (done < count) {
      const Work work = std::move(pending.front());
      pending.pop_front();
      ++done;
      work();
    }
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::size_t count = 0;
};
// NOLINTEND(readability-identifier-naming)

namespace spotwise::emulator {
namespace {

/// The first is CUDA's default stream.
struct Streams {
  std::deque<CUstream_st> all{1};
};

thread_local cudaStream_t being_recorded = nullptr;

CUstream_st& resolve(cudaStream_t stream) { return stream != nullptr ? *stream : lasting<Streams>().all.front(); }

cudaError_t spoil_recording(CUstream_st& stream) {
  stream.spoilt = true;
  return fail(cudaErrorStreamCaptureUnsupported);
}

void run_all(CUstream_st& stream) {
  if (stream.stuck) fault("a wait for a stream that NCCL blocks, which would never end", 0);
  stream.run_until(stream.given());
}

}  // namespace

cudaError_t enqueue(cudaStream_t stream, Work work) {
  const auto turn = take_turn();
  CUstream_st& queue = resolve(stream);
  if (queue.recording != nullptr) {
    queue.recording->parts.push_back(std::move(work));
  } else {
    forbid_while_recording("work for another stream");
    queue.pending.push_back(std::move(work));
  }
  return cudaSuccess;
}

cudaError_t enqueue_kernel(cudaStream_t stream, const Work& work) {
  const auto turn = take_turn();
  current_gpu();
  if (resolve(stream).recording == nullptr) ++counts.launches;
  return enqueue(stream, [work] {
    ++counts.kernels;
    work();
  });
}

void drain() {
  const auto turn = take_turn();
  for (CUstream_st& stream : lasting<Streams>().all) run_all(stream);
}

void forbid_while_recording(const char* call) {
  if (being_recorded != nullptr) fault((std::string(call) + " in a step that is being recorded").c_str(), 0);
}

void set_stuck(cudaStream_t stream, bool stuck) { resolve(stream).stuck = stuck; }

}  // namespace spotwise::emulator

/// One that blocks keeps in step with the default stream, so it may as well be that.
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  const auto turn = take_turn();
  current_gpu();
  *stream = flags == cudaStreamNonBlocking ? &lasting<Streams>().all.emplace_back() : &resolve(nullptr);
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithPriority(stream, cudaStreamDefault, 0);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  *lowest = 0;
  *highest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto turn = take_turn();
  if (resolve(stream).recording != nullptr) return spoil_recording(*stream);
  ++counts.waits;
  run_all(resolve(stream));
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const auto turn = take_turn();
  if (being_recorded != nullptr) return spoil_recording(*being_recorded);
  ++counts.waits;
  drain();
  return cudaSuccess;
}

/// Each look lets the stream go one step on.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  const auto turn = take_turn();
  CUstream_st& queue = resolve(stream);
  if (queue.recording != nullptr) return spoil_recording(queue);
  if (queue.stuck) return cudaErrorNotReady;
  if (queue.pending.empty()) return cudaSuccess;
  queue.run_until(queue.done + 1);
  return cudaErrorNotReady;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st{&resolve(nullptr), 0};
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) { return cudaEventCreate(event); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto turn = take_turn();
  forbid_while_recording("cudaEventRecord");
  *event = {&resolve(stream), resolve(stream).given()};
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return enqueue(stream, [mark = *event] { mark.stream->run_until(mark.count); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const auto turn = take_turn();
  if (&resolve(stream) == &resolve(nullptr)) return fail(cudaErrorStreamCaptureUnsupported);
  stream->recording = new CUgraph_st;
  being_recorded = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto turn = take_turn();
  being_recorded = nullptr;
  *graph = std::exchange(stream->recording, nullptr);
  if (!std::exchange(stream->spoilt, false)) return cudaSuccess;
  delete std::exchange(*graph, nullptr);
  return fail(cudaErrorStreamCaptureInvalidated);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long /*flags*/) {
  *ready = new CUgraphExec_st{std::make_shared<const std::vector<Work>>(graph->parts)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
  const auto turn = take_turn();
  ++counts.launches;
  return enqueue(stream, [parts = ready->parts] {
    for (const Work& part : *parts) part();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
  delete ready;
  return cudaSuccess;
}

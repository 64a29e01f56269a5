#include <Kokkos_Core.hpp>
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include "base/device.hpp"
#include "base/gpu_architecture.hpp"
#include "base/views.hpp"

namespace spotwise::device {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("the GPU failed: ") + cudaGetErrorString(status));
}

int chosen() { return Kokkos::Cuda().cuda_device(); }

cudaDeviceProp properties(int number) {
  cudaDeviceProp found{};
  check(cudaGetDeviceProperties(&found, number));
  return found;
}

std::string identity_of(int number) {
  const cudaDeviceProp gpu = properties(number);
  std::string text;
  for (const unsigned char byte : gpu.uuid.bytes)
    text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return text;
}

/// Neither stream waits for CUDA's default one, which could not be recorded either.
struct Streams {
  std::array<cudaStream_t, 2> handles{};
  cudaEvent_t mark = nullptr;
  std::optional<Kokkos::Cuda> kernels;

  Streams() {
    int lowest = 0;
    int highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    check(cudaStreamCreateWithPriority(&handles[0], cudaStreamNonBlocking, lowest));
    check(cudaStreamCreateWithPriority(&handles[1], cudaStreamNonBlocking, highest));  // others wait for the halo
    check(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming));
    kernels.emplace(handles[0]);
  }
  ~Streams() {
    kernels.reset();
    cudaEventDestroy(mark);
    for (cudaStream_t stream : handles) cudaStreamDestroy(stream);
  }
};

/// They last as long as Kokkos does.
Streams& streams() {
  static Streams* const shared = [] {
    auto* made = new Streams;
    Kokkos::push_finalize_hook([made] { delete made; });
    return made;
  }();
  return *shared;
}

cudaStream_t native(Stream stream) { return streams().handles[static_cast<int>(stream)]; }

}  // namespace

std::vector<std::string> visible() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw std::runtime_error(std::string("no GPU can be used (") +
                             cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status) +
                             "); ask the scheduler for one, or run the CPU build");
  }
  std::vector<std::string> identities;
  for (int number = 0; number < count; ++number) identities.push_back(identity_of(number));
  return identities;
}

void require_usable(int number) {
  const cudaDeviceProp gpu = properties(number);
  require_architecture(gpu.name, 10 * gpu.major + gpu.minor, std::max({__CUDA_ARCH_LIST__}) / 10);
}

void attach() { check(cudaSetDevice(chosen())); }

std::string name() {
  const cudaDeviceProp gpu = properties(chosen());
  return std::string(gpu.name) + ", device " + std::to_string(chosen());
}

std::string identity() { return identity_of(chosen()); }

bool is_separate() { return true; }

double free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<double>(free);
}

void* handle(Stream stream) { return native(stream); }

bool is_idle(Stream stream) {
  const cudaError_t status = cudaStreamQuery(native(stream));
  if (status != cudaErrorNotReady) check(status);
  return status == cudaSuccess;
}

void wait(Stream stream) { check(cudaStreamSynchronize(native(stream))); }

void follow(Stream later, Stream earlier) {
  check(cudaEventRecord(streams().mark, native(earlier)));
  check(cudaStreamWaitEvent(native(later), streams().mark));
}

void start_copy(void* to, const void* from, std::size_t bytes, Stream stream) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, native(stream)));
}

void start_zeroing(void* memory, std::size_t bytes, Stream stream) {
  if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, native(stream)));
}

std::function<void()> record(const std::function<void()>& work) {
  // A tool has Kokkos wait around each kernel, which cannot be recorded. It should see every launch anyway.
  if (Kokkos::Tools::profileLibraryLoaded()) return work;
  const cudaStream_t stream = native(Stream::kernels);
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  try {
    work();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t ready = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphDestroy(graph);
  check(status);
  return [stream, kept = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(kept.get(), stream));
  };
}

std::shared_ptr<void> allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  return std::shared_ptr<void>(memory, [](void* done) { cudaFreeHost(done); });
}

}  // namespace spotwise::device

void spotwise::check_launch() { device::check(cudaGetLastError()); }

const spotwise::ExecSpace& spotwise::kernel_space() { return *device::streams().kernels; }

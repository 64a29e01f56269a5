#include <Kokkos_Core.hpp>
#include <cuda_runtime.h>

#include <stdexcept>

#include "base/device.hpp"

namespace spotwise::device {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("the GPU failed: ") + cudaGetErrorString(status));
}

int chosen() { return Kokkos::Cuda().cuda_device(); }

cudaDeviceProp properties() {
  cudaDeviceProp found{};
  check(cudaGetDeviceProperties(&found, chosen()));
  return found;
}

}  // namespace

int choose(int place_on_node) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw std::runtime_error(std::string("no GPU can be used (") +
                             cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status) +
                             "); ask the scheduler for one, or run the CPU build");
  }
  return place_on_node % count;  // a launcher that binds GPUs shows each rank only its own
}

std::string name() {
  const cudaDeviceProp gpu = properties();
  return std::string(gpu.name) + ", device " + std::to_string(chosen());
}

std::string identity() {
  const cudaDeviceProp gpu = properties();
  std::string text;
  for (const unsigned char byte : gpu.uuid.bytes)
    text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return text;
}

bool is_separate() { return true; }

double free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<double>(free);
}

std::size_t guard_bytes() { return 0; }

void* stream() { return Kokkos::Cuda().cuda_stream(); }

bool is_idle() {
  const cudaError_t status = cudaStreamQuery(Kokkos::Cuda().cuda_stream());
  if (status != cudaErrorNotReady) check(status);
  return status == cudaSuccess;
}

void wait() { check(cudaStreamSynchronize(Kokkos::Cuda().cuda_stream())); }

void start_copy(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, Kokkos::Cuda().cuda_stream()));
}

void start_zeroing(void* memory, std::size_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, Kokkos::Cuda().cuda_stream()));
}

std::shared_ptr<void> allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  return std::shared_ptr<void>(memory, [](void* done) { cudaFreeHost(done); });
}

}  // namespace spotwise::device

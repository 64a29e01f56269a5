#pragma once
#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

#include "device.h"

// Stands in for the CUDA runtime, cuBLAS and NCCL, in programs that are linked from the CUDA build's own objects.
// docs/gpu.md lists what it checks, and the environment variables that shape it.
namespace spotwise::emulator {

/// Kokkos calls CUDA before main() and after it, so the emulator's state is made on first use and never ends.
template <class State>
State& lasting() {
  static auto* const state = new State;
  return *state;
}

/// The host's threads take turns.
[[nodiscard]] inline std::unique_lock<std::recursive_mutex> take_turn() {
  return std::unique_lock(lasting<std::recursive_mutex>());
}

// devices.cpp

[[nodiscard]] double setting(const char* variable, double otherwise);
/// Notes an error for cudaGetLastError(), and returns it.
cudaError_t fail(cudaError_t error);
/// Of the whole machine's GPUs. Faults if the calling thread is on another than the one that the process began with.
int current_gpu();

/// What the host has asked of the device. A recording counts as one launch, however many kernels it holds.
struct Counts {
  long launches = 0;
  long kernels = 0;
  long copies = 0;
  long waits = 0;
  long allocations = 0;
  std::size_t peak_bytes = 0;
  std::size_t shared_bytes = 0;  ///< Of a block, in the last launch.
};
inline Counts counts;

// memory.cpp

[[nodiscard]] bool is_device_memory(const void* first, std::size_t bytes);
/// Where a range of the host's or of the device's memory can be touched. Faults if it leaves its allocation.
[[nodiscard]] void* bytes_at(const void* first, std::size_t bytes);
/// The same for one value, if it is the device's, and otherwise null.
[[nodiscard]] void* global_bytes_at(std::uint64_t address, std::uint64_t bytes);
/// Maps zeroed pages at that very address.
void map_pages(std::uint64_t address, std::size_t bytes, int access);

// streams.cpp

using Work = std::function<void()>;
/// A stream does nothing until something waits for it.
cudaError_t enqueue(cudaStream_t stream, Work work);
/// The same for a kernel or a product, which is counted.
cudaError_t enqueue_kernel(cudaStream_t stream, const Work& work);
/// Runs all that the streams hold.
void drain();
/// Faults if this thread is recording a step.
void forbid_while_recording(const char* call);
/// A stuck stream never becomes idle, as behind a failed NCCL operation.
void set_stuck(cudaStream_t stream, bool stuck);

// warps.cpp

struct Kernel {
  std::string name;
  void (*run)(std::uint64_t parameter);
  int parameter_bytes;
};
void run_grid(const Kernel& kernel, dim3 grid, dim3 block, std::size_t shared_bytes, const void* parameter);

// nccl.cpp

enum class NcclFault : std::uint8_t { none, reported, silent };
/// What befalls this rank's next NCCL operation. Its peers then wait for it in vain.
inline NcclFault next_nccl_fault = NcclFault::none;

}  // namespace spotwise::emulator

#pragma once
#include <cstddef>
#include <cstdint>

#include "base/device.hpp"

// A stand-in for a GPU and for NCCL. MOCK_GPUS, MOCK_GPU_BYTES, MOCK_GPU_ARCH and MOCK_NCCL_FAILS_AT in the environment
// shape it, and MOCK_GPU_COUNTS names a file for what it has counted.
namespace spotwise::mock {

/// While one exists, device memory can be touched, as it can by kernels and copies.
class OnDevice {
 public:
  OnDevice();
  ~OnDevice();
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
};

[[nodiscard]] bool is_device_memory(const void* first, std::size_t bytes);

/// Puts work on a stream, which does nothing until something waits for it.
void enqueue(device::Stream stream, std::function<void()> work);
/// Runs all that both streams hold, as freeing memory does on a GPU.
void drain();
/// @throws std::logic_error if a step is being recorded.
void forbid_while_recording();

/// What the host has asked of the device. A recording counts as one launch, however many kernels it holds.
struct Counts {
  long launches = 0;
  long kernels = 0;
  long copies = 0;
  long waits = 0;
  long allocations = 0;
};
extern Counts counts;

/// While set, the halo's stream never becomes idle, as behind a failed NCCL operation.
extern bool stream_is_stuck;

enum class Fault : std::uint8_t { none, reported, silent };
/// What befalls this rank's next NCCL operation.
extern Fault next_fault;

[[nodiscard]] double setting(const char* variable, double otherwise);

}  // namespace spotwise::mock

#pragma once
#include <cstddef>
#include <cstdint>

// A stand-in for a GPU and for NCCL. MOCK_GPUS, MOCK_GPU_BYTES and MOCK_NCCL_FAILS_AT in the environment shape it.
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

/// While set, the stream never becomes idle, as behind a failed NCCL operation.
extern bool stream_is_stuck;

enum class Fault : std::uint8_t { none, reported, silent };
/// What befalls this rank's next NCCL operation.
extern Fault next_fault;

[[nodiscard]] double setting(const char* variable, double otherwise);

}  // namespace spotwise::mock

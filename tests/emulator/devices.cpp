// A node of GPUs with an H100's limits, of which a process uses one.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "emulator.hpp"

namespace spotwise::emulator {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local int device_of_thread = 0;
int device_of_process = -1;
int architecture = 0;

std::vector<int> visible_gpus() {
  const char* listed = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream numbers(listed != nullptr ? listed : "0,1,2,3,4,5,6,7");
  std::vector<int> gpus;
  for (int gpu = 0; numbers >> gpu && gpu >= 0; numbers.ignore()) gpus.push_back(gpu);
  return gpus;
}

[[gnu::destructor]] void write_counts() {
  const char* path = std::getenv("EMULATED_GPU_COUNTS");
  if (path == nullptr) return;
  std::ofstream(path) << "launches,kernels,copies,waits,allocations,peak_bytes\n"
                      << counts.launches << ',' << counts.kernels << ',' << counts.copies << ',' << counts.waits << ','
                      << counts.allocations << ',' << counts.peak_bytes << '\n';
}

}  // namespace

double setting(const char* variable, double otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stod(text) : otherwise;
}

cudaError_t fail(cudaError_t error) { return last_error = error; }

int current_gpu() {
  if (device_of_process < 0) device_of_process = device_of_thread;
  if (device_of_thread != device_of_process) fault("a thread works on another GPU than its process", device_of_thread);
  static const int gpu = visible_gpus().at(device_of_process);
  return gpu;
}

}  // namespace spotwise::emulator

using namespace spotwise::emulator;

void set_architecture(int compute_capability) { architecture = compute_capability; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(visible_gpus().size());
  return *count > 0 ? cudaSuccess : fail(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= std::ssize(visible_gpus())) return fail(cudaErrorInvalidDevice);
  device_of_thread = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* gpu, int device) {
  if (device < 0 || device >= std::ssize(visible_gpus())) return fail(cudaErrorInvalidDevice);
  const auto capability = static_cast<int>(setting("EMULATED_GPU_ARCH", architecture));
  *gpu = {};
  std::snprintf(gpu->name, sizeof(gpu->name), "emulated GPU");
  gpu->uuid.bytes[15] = static_cast<char>(visible_gpus()[device]);
  gpu->major = capability / 10;
  gpu->minor = capability % 10;
  // With few, even a test's few items are several to a warp.
  gpu->multiProcessorCount = static_cast<int>(setting("EMULATED_GPU_MULTIPROCESSORS", 1));
  gpu->maxThreadsPerBlock = 1024;
  gpu->maxThreadsPerMultiProcessor = 2048;
  gpu->maxBlocksPerMultiProcessor = 32;
  gpu->sharedMemPerBlock = 48 << 10;
  gpu->sharedMemPerMultiprocessor = 228 << 10;
  gpu->regsPerMultiprocessor = 65536;
  gpu->maxGridSize[0] = INT32_MAX;
  gpu->unifiedAddressing = 1;
  gpu->warpSize = 32;
  return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorNoDevice:
      return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorStreamCaptureUnsupported:
    case cudaErrorStreamCaptureInvalidated:
      return "operation not permitted when stream is capturing";
    default:
      return "unknown error";
  }
}

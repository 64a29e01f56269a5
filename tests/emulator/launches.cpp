// The calls through which nvcc's host code names and launches kernels. They meet the translated ones by name.
#include <cstring>
#include <map>
#include <vector>

#include "emulator.hpp"

using namespace spotwise::emulator;

namespace {

constexpr std::size_t static_shared_bytes = 16;
constexpr std::size_t most_shared_bytes = (48 << 10) - static_shared_bytes;

struct Symbols {
  std::map<const void*, std::string> names;  ///< By their addresses on the host.
  std::map<std::string, Kernel> kernels;
  std::multimap<std::string, void*> variables;  ///< Each source file has its own copy of Kokkos's.
};

thread_local struct {
  uint3 grid;
  uint3 block;
  std::size_t shared_bytes;
  cudaStream_t stream;
} next_launch;

}  // namespace

void add_kernel(const char* name, void (*run)(std::uint64_t), int parameter_bytes) {
  lasting<Symbols>().kernels[name] = {name, run, parameter_bytes};
}

void add_variable(const char* name, void* memory) { lasting<Symbols>().variables.emplace(name, memory); }

/// Only ptxas knows a kernel's registers, so each is given as many as the greediest has.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  attributes->numRegs = 168;
  attributes->maxThreadsPerBlock = 384;
  attributes->sharedSizeBytes = static_shared_bytes;
  attributes->maxDynamicSharedSizeBytes = most_shared_bytes;
  return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void* /*kernel*/, cudaFuncCache /*preference*/) { return cudaSuccess; }

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                               cudaMemcpyKind /*kind*/) {
  const auto turn = take_turn();
  forbid_while_recording("cudaMemcpyToSymbol");
  const auto [first, last] = lasting<Symbols>().variables.equal_range(lasting<Symbols>().names.at(symbol));
  for (auto copy = first; copy != last; ++copy) std::memcpy(static_cast<char*>(copy->second) + offset, from, bytes);
  return cudaSuccess;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): nvcc names these
extern "C" {

void** __cudaRegisterFatBinary(void* /*binary*/) {
  static void* handle = nullptr;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}
char __cudaInitModule(void** /*handle*/) { return 1; }

// Both are given more arguments, which are of no use here.
void __cudaRegisterVar(void** /*handle*/, const char* host, char* /*device*/, const char* name) {
  lasting<Symbols>().names[host] = name;
}
void __cudaRegisterFunction(void** /*handle*/, const char* host, char* /*device*/, const char* name) {
  lasting<Symbols>().names[host] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  next_launch = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes, cudaStream_t* stream) {
  *grid = next_launch.grid;
  *block = next_launch.block;
  *shared_bytes = next_launch.shared_bytes;
  *stream = next_launch.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const Kernel** kernel, const void* host) {
  const auto& symbols = lasting<Symbols>();
  const auto found = symbols.kernels.find(symbols.names.at(host));
  if (found == symbols.kernels.end()) fault(("the build has not translated " + symbols.names.at(host)).c_str(), 0);
  *kernel = &found->second;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const Kernel* kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                               cudaStream_t stream) {
  const unsigned threads = block.x * block.y * block.z;
  if (grid.x * grid.y * grid.z == 0 || threads == 0 || threads > 1024 || shared_bytes > most_shared_bytes)
    return fail(cudaErrorInvalidConfiguration);
  std::vector<std::uint64_t> parameter(kernel->parameter_bytes / sizeof(std::uint64_t) + 1);
  if (kernel->parameter_bytes > 0) std::memcpy(parameter.data(), arguments[0], kernel->parameter_bytes);
  counts.shared_bytes = shared_bytes;
  return enqueue_kernel(stream, [=] { run_grid(*kernel, grid, block, shared_bytes, parameter.data()); });
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// The host is given addresses that it cannot touch, and the bytes lie elsewhere. No address is given out twice, and
// a gap follows each allocation.
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>

#include "emulator.hpp"

namespace spotwise::emulator {
namespace {

constexpr std::uint64_t span = std::uint64_t{1} << 36;
constexpr std::uint64_t given = 0x6000'0000'0000;
constexpr std::uint64_t real = given + span;
constexpr std::uint64_t marks = real + span;  ///< A byte for each word says whether it is allocated.
constexpr std::uint64_t word = 4;
constexpr std::uint64_t page = 4096;

char* at(std::uint64_t address) { return reinterpret_cast<char*>(address); }  // NOLINT(performance-no-int-to-ptr)
std::uint64_t offset_of(const void* memory) { return reinterpret_cast<std::uint64_t>(memory) - given; }

struct sigaction other_handler;

void explain_segfault(int signal, siginfo_t* info, void* /*context*/) {
  if (offset_of(info->si_addr) < span) fault("the host touches the device's memory", given + offset_of(info->si_addr));
  sigaction(signal, &other_handler, nullptr);  // which gets it when the instruction is tried again
}

struct Memory {
  std::map<std::uint64_t, std::size_t> sizes;  ///< By their offsets.
  std::uint64_t next = page;
  std::size_t held = 0;
  std::size_t total = static_cast<std::size_t>(setting("EMULATED_GPU_BYTES", 4e9));

  Memory() {
    map_pages(given, span, PROT_NONE);
    map_pages(real, span + span / word, PROT_READ | PROT_WRITE);
    struct sigaction handler {};
    handler.sa_sigaction = explain_segfault;
    handler.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &handler, &other_handler);
  }
};

void mark(std::uint64_t offset, std::size_t bytes, bool allocated) {
  std::memset(at(marks + offset / word), allocated ? 1 : 0, (bytes + word - 1) / word);
}

}  // namespace

void map_pages(std::uint64_t address, std::size_t bytes, int access) {
  if (mmap(at(address), bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) !=
      at(address))
    fault("the emulator cannot map its memory", address);
}

bool is_device_memory(const void* first, std::size_t bytes) {
  const auto turn = take_turn();
  const auto& sizes = lasting<Memory>().sizes;
  const auto after = sizes.upper_bound(offset_of(first));
  if (offset_of(first) >= span || after == sizes.begin()) return false;
  return offset_of(first) + bytes <= std::prev(after)->first + std::prev(after)->second;
}

void* bytes_at(const void* first, std::size_t bytes) {
  const std::uint64_t offset = offset_of(first);
  if (offset >= span) return const_cast<void*>(first);
  if (!is_device_memory(first, bytes)) fault("a copy or product runs out of its allocation", given + offset);
  return at(real + offset);
}

void* global_bytes_at(std::uint64_t address, std::uint64_t bytes) {
  const std::uint64_t offset = address - given;
  if (offset >= span) return nullptr;
  if (*at(marks + (offset + bytes - 1) / word) == 0) fault("an address outside every allocation", address);
  return at(real + offset);
}

}  // namespace spotwise::emulator

using namespace spotwise::emulator;

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const auto turn = take_turn();
  current_gpu();
  *total = lasting<Memory>().total;
  *free = *total - lasting<Memory>().held;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** result, std::size_t bytes) {
  const auto turn = take_turn();
  forbid_while_recording("cudaMalloc");
  current_gpu();
  auto& memory = lasting<Memory>();
  if (bytes > memory.total - memory.held || memory.next + bytes > span) return fail(cudaErrorMemoryAllocation);
  mark(memory.next, bytes, true);
  std::memset(at(real + memory.next), 0xff, bytes);  // NaN, until it is set
  *result = at(given + memory.next);
  memory.sizes[memory.next] = bytes;
  memory.next += (bytes / page + 2) * page;
  memory.held += bytes;
  counts.peak_bytes = std::max(counts.peak_bytes, memory.held);
  ++counts.allocations;
  return cudaSuccess;
}

cudaError_t cudaFree(void* allocated) {
  if (allocated == nullptr) return cudaSuccess;
  const auto turn = take_turn();
  forbid_while_recording("cudaFree");
  drain();
  auto& memory = lasting<Memory>();
  const auto entry = memory.sizes.extract(offset_of(allocated));
  if (entry.empty()) fault("cudaFree of what is not allocated", given + offset_of(allocated));
  mark(entry.key(), entry.mapped(), false);
  madvise(at(real + entry.key()), entry.mapped(), MADV_DONTNEED);
  memory.held -= entry.mapped();
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** result, std::size_t bytes) {
  const auto turn = take_turn();
  forbid_while_recording("cudaMallocHost");
  ++counts.allocations;
  return posix_memalign(result, page, bytes) == 0 ? cudaSuccess : fail(cudaErrorMemoryAllocation);
}

cudaError_t cudaHostAlloc(void** result, std::size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(result, bytes);
}

cudaError_t cudaFreeHost(void* allocated) {
  forbid_while_recording("cudaFreeHost");
  drain();
  std::free(allocated);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  const auto turn = take_turn();
  ++counts.copies;
  return enqueue(stream, [=] { std::memmove(bytes_at(to, bytes), bytes_at(from, bytes), bytes); });
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  forbid_while_recording("cudaMemcpy");
  cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (!is_device_memory(memory, bytes)) fault("cudaMemset outside every allocation", given + offset_of(memory));
  return enqueue(stream, [=] { std::memset(bytes_at(memory, bytes), value, bytes); });
}

cudaError_t cudaMemset(void* memory, int value, std::size_t bytes) {
  return cudaMemsetAsync(memory, value, bytes, nullptr);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
  *attributes = {};
  attributes->type = offset_of(memory) < span ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

// Kokkos links these, and spotwise must not come to use them.

cudaError_t cudaMallocManaged(void** /*result*/, std::size_t /*bytes*/, unsigned /*flags*/) {
  fault("managed memory is not emulated", 0);
}
cudaError_t cudaMemPrefetchAsync(const void* /*first*/, std::size_t /*bytes*/, cudaMemLocation /*to*/,
                                 unsigned /*flags*/, cudaStream_t /*stream*/) {
  fault("managed memory is not emulated", 0);
}
cudaChannelFormatDesc cudaCreateChannelDesc(int /*x*/, int /*y*/, int /*z*/, int /*w*/,
                                            cudaChannelFormatKind /*kind*/) {
  fault("textures are not emulated", 0);
}
cudaError_t cudaCreateTextureObject(cudaTextureObject_t* /*result*/, const cudaResourceDesc* /*resource*/,
                                    const cudaTextureDesc* /*texture*/, const cudaResourceViewDesc* /*view*/) {
  fault("textures are not emulated", 0);
}

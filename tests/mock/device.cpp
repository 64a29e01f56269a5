// A device whose arrays' pages are protected except inside kernels, products and copies, so that any other access by
// the host ends the process. Kokkos's tool callbacks say what is allocated.
#include "base/device.hpp"

#include <Kokkos_Core.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string_view>

#include "base/gpu_architecture.hpp"
#include "base/index.hpp"
#include "mock.hpp"

namespace spotwise {
namespace {

constexpr std::size_t header = 256;
const std::size_t page = sysconf(_SC_PAGESIZE);
std::map<const void*, std::size_t> arrays;
int openings = 0;
int chosen = 0;

/// Only whole pages can be protected; the guards keep an array's values within those.
void protect(const void* array, std::size_t bytes, int access) {
  void* first = const_cast<void*>(array);
  if (std::align(page, page, first, bytes) != nullptr && mprotect(first, bytes / page * page, access) != 0)
    std::abort();
}

void open_memory() {
  if (openings++ > 0) return;
  for (const auto& [array, bytes] : arrays) protect(array, bytes, PROT_READ | PROT_WRITE);
}

void close_memory() {
  if (--openings > 0) return;
  for (const auto& [array, bytes] : arrays) protect(array, bytes, PROT_NONE);
}

void write_counts() {
  const char* path = std::getenv("MOCK_GPU_COUNTS");
  const auto [launches, kernels, copies, waits, allocations] = mock::counts;
  if (path != nullptr) {
    std::ofstream(path) << "launches,kernels,copies,waits,allocations\n"
                        << launches << ',' << kernels << ',' << copies << ',' << waits << ',' << allocations << '\n';
  }
}

void watch_kokkos() {
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_allocate_data_callback([](auto /*space*/, const char* label, const void* array, std::uint64_t bytes) {
    if (std::string_view(label).starts_with("Kokkos::") || std::string_view(label).starts_with("[")) return;
    // An array starts after Kokkos's own header, and on a GPU it holds anything.
    if (bytes <= header) return;
    ++mock::counts.allocations;
    mock::forbid_while_recording();
    void* first = static_cast<char*>(const_cast<void*>(array)) + header;
    if (bytes > 2 * page) std::memset(static_cast<char*>(first) + page - header, 0xff, bytes - 2 * page);
    arrays[first] = bytes - header;
    if (openings == 0) protect(first, bytes - header, PROT_NONE);
  });
  tools::set_deallocate_data_callback(
      [](auto /*space*/, const char* /*label*/, const void* array, std::uint64_t /*bytes*/) {
        const auto found = arrays.find(static_cast<const char*>(array) + header);
        if (found == arrays.end()) return;
        mock::drain();
        protect(found->first, found->second, PROT_READ | PROT_WRITE);
        arrays.erase(found);
      });
  // Kokkos's own kernels, which fill new arrays in the tests, run at once.
  tools::set_begin_parallel_for_callback([](const char* label, std::uint32_t /*device*/, std::uint64_t* is_kernel) {
    *is_kernel = std::string_view(label).starts_with("Kokkos::") ? 1 : 0;
    if (*is_kernel != 0) open_memory();
  });
  tools::set_end_parallel_for_callback([](std::uint64_t is_kernel) {
    if (is_kernel != 0) close_memory();
  });
  tools::set_begin_deep_copy_callback([](auto... /*arguments*/) {
    mock::drain();
    open_memory();
  });
  tools::set_end_deep_copy_callback(close_memory);
  Kokkos::push_finalize_hook(open_memory);
  Kokkos::push_finalize_hook(write_counts);
}

}  // namespace

mock::OnDevice::OnDevice() { open_memory(); }
mock::OnDevice::~OnDevice() { close_memory(); }

bool mock::is_device_memory(const void* first, std::size_t bytes) {
  const auto after = arrays.upper_bound(first);
  if (after == arrays.begin()) return false;
  const auto& [array, size] = *std::prev(after);
  return static_cast<const char*>(first) + bytes <= static_cast<const char*>(array) + size;
}

double mock::setting(const char* variable, double otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stod(text) : otherwise;
}

namespace device {

int choose(int place_on_node) {
  const auto gpus = static_cast<int>(mock::setting("MOCK_GPUS", 64));
  if (gpus == 0) throw std::runtime_error("no GPU can be used (the mock has none)");
  require_architecture("mock GPU", static_cast<int>(mock::setting("MOCK_GPU_ARCH", 90)), 90);
  chosen = place_on_node % gpus;
  return 0;
}

void attach() {}
std::string name() { return "mock GPU, device " + std::to_string(chosen); }
std::string identity() { return "mock-" + std::to_string(chosen); }
bool is_separate() { return true; }
double free_bytes() { return mock::setting("MOCK_GPU_BYTES", 1e9); }

std::size_t guard_bytes() {
  [[maybe_unused]] static const bool watching = (watch_kokkos(), true);  // Kokkos clears the callbacks as it starts
  return 2 * page;
}

}  // namespace device
}  // namespace spotwise

// A device whose arrays' pages are protected except inside kernels, products and copies, so that any other access by
// the host ends the process. Kokkos's tool callbacks say what is allocated and when a kernel runs.
#include "base/device.hpp"

#include <Kokkos_Core.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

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

void watch_kokkos() {
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_allocate_data_callback([](auto /*space*/, const char* label, const void* array, std::uint64_t bytes) {
    if (std::string_view(label).starts_with("Kokkos::") || std::string_view(label).starts_with("[")) return;
    // An array starts after Kokkos's own header, and on a GPU it holds anything.
    if (bytes <= header) return;
    void* first = static_cast<char*>(const_cast<void*>(array)) + header;
    if (bytes > 2 * page) std::memset(static_cast<char*>(first) + page - header, 0xff, bytes - 2 * page);
    arrays[first] = bytes - header;
    if (openings == 0) protect(first, bytes - header, PROT_NONE);
  });
  tools::set_deallocate_data_callback(
      [](auto /*space*/, const char* /*label*/, const void* array, std::uint64_t /*bytes*/) {
        const auto found = arrays.find(static_cast<const char*>(array) + header);
        if (found == arrays.end()) return;
        protect(found->first, found->second, PROT_READ | PROT_WRITE);
        arrays.erase(found);
      });
  tools::set_begin_parallel_for_callback([](const char* label, std::uint32_t /*device*/, std::uint64_t* is_kernel) {
    *is_kernel = std::string_view(label) != "spotwise::base::host_tasks" ? 1 : 0;
    if (*is_kernel != 0) open_memory();
  });
  tools::set_end_parallel_for_callback([](std::uint64_t is_kernel) {
    if (is_kernel != 0) close_memory();
  });
  tools::set_begin_deep_copy_callback([](auto... /*arguments*/) { open_memory(); });
  tools::set_end_deep_copy_callback(close_memory);
  tools::set_push_region_callback([](const char* /*products*/) { open_memory(); });
  tools::set_pop_region_callback(close_memory);
  Kokkos::push_finalize_hook(open_memory);
}

}  // namespace

bool mock::stream_is_stuck = false;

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
  chosen = place_on_node % gpus;
  return 0;
}

std::string name() { return "mock GPU, device " + std::to_string(chosen); }
std::string identity() { return "mock-" + std::to_string(chosen); }
bool is_separate() { return true; }
double free_bytes() { return mock::setting("MOCK_GPU_BYTES", 1e9); }

std::size_t guard_bytes() {
  [[maybe_unused]] static const bool watching = (watch_kokkos(), true);  // Kokkos clears the callbacks as it starts
  return 2 * page;
}

void* stream() { return &arrays; }
bool is_idle() { return !mock::stream_is_stuck; }

void wait() {
  if (mock::stream_is_stuck) throw std::logic_error("a real GPU would hang here");
}

void start_copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  const mock::OnDevice open;
  std::memcpy(to, from, bytes);
}

void start_zeroing(void* memory, std::size_t bytes) {
  if (bytes == 0) return;
  const mock::OnDevice open;
  std::memset(memory, 0, bytes);
}

std::shared_ptr<void> allocate_pinned(std::size_t bytes) { return std::make_shared<std::byte[]>(bytes); }

}  // namespace device
}  // namespace spotwise

// Runs a kernel, one warp after another. Each lane is a fibre, which runs until its next barrier or shuffle and then
// passes on to the next lane. EMULATED_GPU_BACKWARDS reverses all those orders; a result that changes shows a race.
#include <cxxabi.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "emulator.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker names the ends of a section
extern "C" char __start_ptxdata[], __stop_ptxdata[];
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

/// Saves the registers that a call must keep, and resumes the other stack.
extern "C" void swap_stacks(void** from, void* to);
asm(R"(
  .pushsection .text
swap_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");

const Place* place = nullptr;

namespace spotwise::emulator {
namespace {

constexpr unsigned warp_size = 32;
constexpr int saved_registers = 6;
constexpr std::size_t stack_bytes = (256 << 10) + 320;  ///< Off a power of two, or the stacks would share cache sets.

struct Lane {
  void* stack;
  Place place;
  long meetings;
};

enum class Meeting : std::uint8_t { barrier, shuffle };

/// The one that is running. A lane may be one meeting ahead of the next, so two meetings' data are kept.
struct Warp {
  const Kernel* kernel;
  std::uint64_t parameter;
  std::size_t shared_bytes;
  std::array<Lane, warp_size> lanes;  ///< In the order of their turns.
  unsigned width;
  unsigned turn;
  std::array<Meeting, 2> kinds;
  std::array<std::array<std::uint32_t, warp_size>, 2> offered;
  void* host_stack;
} warp;

alignas(64) char stacks[warp_size][stack_bytes];

void pass_on() {
  Lane& from = warp.lanes[warp.turn];
  if (++warp.turn == warp.width) warp.turn = 0;
  place = &warp.lanes[warp.turn].place;
  if (warp.width > 1) swap_stacks(&from.stack, warp.lanes[warp.turn].stack);
}

void join(Meeting kind, std::uint32_t mask) {
  if (mask != ~0U) fault("a barrier or shuffle for part of a warp, which is not emulated", mask);
  const long number = warp.lanes[warp.turn].meetings++;
  if (warp.turn == 0) warp.kinds[number % 2] = kind;
  if (warp.kinds[number % 2] != kind || warp.lanes[0].meetings <= number) fault("the lanes of a warp have parted", 0);
  pass_on();
}

void run_lane() {
  warp.kernel->run(warp.parameter);
  Lane& lane = warp.lanes[warp.turn];
  if (lane.meetings != warp.lanes[0].meetings) fault("the lanes of a warp have parted", 0);
  if (warp.turn + 1 == warp.width) swap_stacks(&lane.stack, warp.host_stack);
  pass_on();
}

unsigned in_order(unsigned step, unsigned count) {
  static const bool backwards = setting("EMULATED_GPU_BACKWARDS", 0) != 0;
  return backwards ? count - 1 - step : step;
}

void run_warp(dim3 grid, dim3 block, unsigned block_number, unsigned first_thread) {
  warp.width = std::min(warp_size, block.x * block.y * block.z - first_thread);
  for (unsigned turn = 0; turn < warp.width; ++turn) {
    const unsigned lane = in_order(turn, warp.width);
    const unsigned thread = first_thread + lane;
    void** stack = reinterpret_cast<void**>(stacks[turn] + stack_bytes) - saved_registers - 2;
    stack[saved_registers] = reinterpret_cast<void*>(run_lane);
    const Place own{{thread % block.x, thread / block.x % block.y, thread / block.x / block.y},
                    {block.x, block.y, block.z},
                    {block_number % grid.x, block_number / grid.x % grid.y, block_number / grid.x / grid.y},
                    {grid.x, grid.y, grid.z},
                    lane};
    warp.lanes[turn] = {static_cast<void*>(stack), own, 0};
  }
  warp.turn = 0;
  place = &warp.lanes[0].place;
  swap_stacks(&warp.host_stack, warp.lanes[0].stack);
}

void* at(std::uint64_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

bool lies_in(std::uint64_t address, const void* first, std::size_t bytes) {
  return address - reinterpret_cast<std::uint64_t>(first) < bytes;
}

[[gnu::constructor]] void map_shared_memory() {
  map_pages(STATIC_SHARED, 2 * (DYNAMIC_SHARED - STATIC_SHARED), PROT_READ | PROT_WRITE);
}

}  // namespace

void run_grid(const Kernel& kernel, dim3 grid, dim3 block, std::size_t shared_bytes, const void* parameter) {
  warp.kernel = &kernel;
  warp.parameter = reinterpret_cast<std::uint64_t>(parameter);
  warp.shared_bytes = shared_bytes;
  const unsigned blocks = grid.x * grid.y * grid.z;
  const unsigned warps = (block.x * block.y * block.z + warp_size - 1) / warp_size;
  for (unsigned b = 0; b < blocks; ++b) {
    std::memset(at(DYNAMIC_SHARED), 0xff, shared_bytes);
    for (unsigned w = 0; w < warps; ++w) run_warp(grid, block, in_order(b, blocks), warp_size * in_order(w, warps));
  }
  warp.kernel = nullptr;
}

}  // namespace spotwise::emulator

using namespace spotwise::emulator;

void fault(const char* what, std::uint64_t address) {
  const char* where = warp.kernel != nullptr ? warp.kernel->name.c_str() : "the host's code";
  const char* readable = abi::__cxa_demangle(where, nullptr, nullptr, nullptr);
  std::fprintf(stderr, "emulated GPU: %s (%#lx), in %s\n", what, address, readable != nullptr ? readable : where);
  std::_Exit(70);
}

void* reach(std::uint64_t address, std::uint64_t bytes, int must_be_global) {
  if ((address & (bytes - 1)) != 0) fault("a misaligned address", address);
  const bool on_chip = lies_in(address + bytes - 1, at(DYNAMIC_SHARED), warp.shared_bytes) ||
                       lies_in(address, at(STATIC_SHARED), STATIC_SHARED_BYTES) ||
                       lies_in(address, stacks[warp.turn], stack_bytes);
  if (on_chip && must_be_global == 0) return at(address);
  if (void* global = global_bytes_at(address, bytes)) return global;
  if (!lies_in(address, __start_ptxdata, __stop_ptxdata - __start_ptxdata))
    fault("an address that is not the device's", address);
  return at(address);
}

void meet(std::uint32_t mask) { join(Meeting::barrier, mask); }

const std::uint32_t* offer(std::uint32_t value, std::uint32_t mask) {
  if (warp.width != warp_size) fault("a shuffle in a short warp", warp.width);
  auto& offered = warp.offered[warp.lanes[warp.turn].meetings % 2];
  offered[place->lane] = value;
  join(Meeting::shuffle, mask);
  return offered.data();
}

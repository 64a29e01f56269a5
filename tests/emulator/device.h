// What the C that translate.py writes may call. The emulator's C++ includes it too.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

// Shared memory has addresses of 32 bits.
#define STATIC_SHARED 0x10000000ULL
#define STATIC_SHARED_BYTES 4096
#define DYNAMIC_SHARED 0x10010000ULL

#ifdef __cplusplus
extern "C" {
#endif

struct Place {
  uint32_t tid[3], ntid[3], ctaid[3], nctaid[3], lane;
};
/// Of the thread that is running.
extern const struct Place* place;

/// Says what went wrong and in which kernel, and ends the process with status 70.
__attribute__((noreturn)) void fault(const char* what, uint64_t address);
/// Where the bytes at a kernel's address really lie. Faults unless a GPU could reach them.
void* reach(uint64_t address, uint64_t bytes, int must_be_global);
/// Lets the warp's other lanes run up to the same point.
void meet(uint32_t mask);
/// Likewise, and returns what each lane has offered.
const uint32_t* offer(uint32_t value, uint32_t mask);

void set_architecture(int compute_capability);
void add_variable(const char* name, void* memory);
void add_kernel(const char* name, void (*run)(uint64_t parameter), int parameter_bytes);

#ifdef __cplusplus
}
#else

#define BIT_CAST(name, To, From)       \
  static inline To name(From value) {  \
    To cast;                           \
    memcpy(&cast, &value, sizeof(To)); \
    return cast;                       \
  }
BIT_CAST(as_f32, float, uint32_t)
BIT_CAST(as_f64, double, uint64_t)
BIT_CAST(bits_of_f32, uint32_t, float)
BIT_CAST(bits_of_f64, uint64_t, double)

static inline int64_t saturate_s(double value, int bits) {
  const uint64_t top = 1ULL << (bits - 1);
  if (isnan(value)) return bits == 64 ? INT64_MIN : 0;
  return value >= (double)top ? (int64_t)(top - 1) : value <= -(double)top ? (int64_t)-top : (int64_t)value;
}

static inline uint64_t saturate_u(double value, int bits) {
  return !(value > 0) ? 0 : value >= ldexp(1, bits) ? UINT64_MAX : (uint64_t)value;
}

/// To zero, minus infinity or plus infinity.
static inline float round_towards(double precise, char mode) {
  const float nearest = (float)precise;
  if (mode == 'z') mode = precise > 0 ? 'm' : 'p';
  if (mode == 'm') return nearest > precise ? nextafterf(nearest, -INFINITY) : nearest;
  return nearest < precise ? nextafterf(nearest, INFINITY) : nearest;
}

static inline uint64_t reverse_bits(uint64_t value) {
  uint64_t reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

static inline uint64_t insert_bits(uint64_t field, uint64_t value, uint8_t first, uint8_t count) {
  const uint64_t mask = (count < 64 ? (1ULL << count) - 1 : UINT64_MAX) << first;
  return (value & ~mask) | (field << first & mask);
}

static inline uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t picks) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, picks >>= 4) {
    const uint8_t byte = ((uint64_t)high << 32 | low) >> 8 * (picks & 7);
    result |= (uint32_t)(picks & 8 ? (byte & 0x80 ? 0xff : 0) : byte) << 8 * i;
  }
  return result;
}

/// The lane that a shuffle reads, or -1 if that lies outside this lane's segment.
static inline int source_lane(char mode, uint32_t step, uint32_t limits) {
  const int lane = place->lane, by = step & 31, segment = limits >> 8 & 31;
  const int bound = (lane & segment) | (limits & 31 & ~segment);
  if (mode == 'u') return lane - by >= bound ? lane - by : -1;
  const int from = mode == 'd' ? lane + by : mode == 'x' ? lane ^ by : (lane & segment) | (by & ~segment);
  return from <= bound ? from : -1;
}

static inline uint32_t ballot(uint32_t vote, uint32_t mask) {
  const uint32_t* votes = offer(vote, mask);
  uint32_t all = 0;
  for (int lane = 0; lane < 32; ++lane) all |= votes[lane] << lane;
  return all;
}

#endif

#pragma once

namespace spotwise {

/// The floats in the widest registers of this processor that there is code for.
[[nodiscard]] inline int processor_simd_width() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    return 16;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) return 8;
#endif
  return 4;
}

}  // namespace spotwise

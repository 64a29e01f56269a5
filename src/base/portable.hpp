#pragma once

/// Marks a function that kernels call, in headers that host-only code includes too and so cannot include Kokkos.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define SPOTWISE_PORTABLE __host__ __device__ inline
#else
#define SPOTWISE_PORTABLE inline
#endif

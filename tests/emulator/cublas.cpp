// Checks a product's arguments as cuBLAS's manual asks, and has oneDNN compute it.
#include <cublas_v2.h>
#include <dnnl.h>

#include <algorithm>

#include "emulator.hpp"

using namespace spotwise::emulator;

struct cublasContext {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
};

namespace {

/// Column-major.
float* matrix_at(const float* first, std::int64_t rows, std::int64_t columns, std::int64_t pitch) {
  const std::size_t bytes = ((columns - 1) * pitch + rows) * sizeof(float);
  if (!is_device_memory(first, bytes))
    fault("a product's matrix is not within an allocation", reinterpret_cast<std::uint64_t>(first));
  return static_cast<float*>(bytes_at(first, bytes));
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  forbid_while_recording("cublasCreate");
  current_gpu();
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t /*handle*/, void* workspace, std::size_t bytes) {
  return is_device_memory(workspace, bytes) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an unsupported value or parameter was passed"; }

cublasStatus_t cublasSgemmStridedBatched_64(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                                            std::int64_t m, std::int64_t n, std::int64_t k, const float* alpha,
                                            const float* a, std::int64_t a_pitch, long long a_step, const float* b,
                                            std::int64_t b_pitch, long long b_step, const float* beta, float* c,
                                            std::int64_t c_pitch, long long c_step, std::int64_t count) {
  const bool turn_a = on_a != CUBLAS_OP_N;
  const bool turn_b = on_b != CUBLAS_OP_N;
  if (std::min({m, n, k, count}) < 0 || a_pitch < std::max(1L, turn_a ? k : m) ||
      b_pitch < std::max(1L, turn_b ? n : k) || c_pitch < std::max(1L, m))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  if (k == 0) fault("a product over no terms is not emulated", 0);
  enqueue_kernel(handle->stream, [=, scale = *alpha, kept = *beta] {
    for (std::int64_t i = 0; i < count; ++i) {  // oneDNN is row-major, so it is asked for cᵀ = bᵀ · aᵀ
      dnnl_sgemm(turn_b ? 'T' : 'N', turn_a ? 'T' : 'N', n, m, k, scale,
                 matrix_at(b + i * b_step, turn_b ? n : k, turn_b ? k : n, b_pitch), b_pitch,
                 matrix_at(a + i * a_step, turn_a ? k : m, turn_a ? m : k, a_pitch), a_pitch, kept,
                 matrix_at(c + i * c_step, m, n, c_pitch), c_pitch);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

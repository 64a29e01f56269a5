#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "base/device.hpp"
#include "base/linalg/sgemm.hpp"

namespace spotwise {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

/// It works on the kernels' stream, and lasts as long as the process.
cublasHandle_t handle() {
  static cublasHandle_t shared = nullptr;
  if (shared == nullptr) {
    check(cublasCreate(&shared));
    check(cublasSetStream(shared, static_cast<cudaStream_t>(device::handle(device::Stream::kernels))));
    // Without memory of its own, it would allocate some inside every recorded step.
    constexpr std::size_t workspace_bytes = 32 << 20;
    void* workspace = nullptr;
    if (cudaMalloc(&workspace, workspace_bytes) != cudaSuccess)
      throw std::runtime_error("out of GPU memory for cuBLAS");
    check(cublasSetWorkspace(shared, workspace, workspace_bytes));
  }
  return shared;
}

cublasOperation_t operation(const Operand& operand) { return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

}  // namespace

void run_products(const std::vector<Products>& batches) {
  const Real one = 1;
  const Real zero = 0;
  for (const auto& [count, m, n, k, a, b, c] : batches) {
    // cuBLAS is column-major, so it is asked for cᵀ = bᵀ · aᵀ.
    check(cublasSgemmStridedBatched_64(handle(), operation(b), operation(a), n, m, k, &one, b.data, b.pitch, b.step,
                                       a.data, a.pitch, a.step, &zero, c.data, c.pitch, c.step, count));
  }
}

}  // namespace spotwise

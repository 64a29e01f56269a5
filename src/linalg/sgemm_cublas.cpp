#include <cublas_v2.h>

#include <stdexcept>
#include <string>

#include "sgemm.hpp"

namespace spotwise {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

/// It uses the default stream, as Kokkos does, and lasts as long as the process.
cublasHandle_t handle() {
  static cublasHandle_t shared = nullptr;
  if (shared == nullptr) check(cublasCreate(&shared));
  return shared;
}

cublasOperation_t operation(const Operand& operand) { return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

}  // namespace

void run_products(const std::vector<Product>& products) {
  const Real one = 1;
  const Real zero = 0;
  for (const auto& [m, n, k, a, b, c, c_pitch] : products) {
    // cuBLAS is column-major, so it is asked for cᵀ = bᵀ · aᵀ.
    check(cublasSgemm_64(handle(), operation(b), operation(a), n, m, k, &one, b.data, b.pitch, a.data, a.pitch, &zero,
                         c, c_pitch));
  }
}

}  // namespace spotwise

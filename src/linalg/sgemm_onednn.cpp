#include <dnnl.h>

#include <stdexcept>

#include "sgemm.hpp"
#include "spotwise/core/host_tasks.hpp"

namespace spotwise {

void run_products(const std::vector<Product>& products) {
  // Inside an OpenMP region oneDNN keeps to the calling thread.
  run_host_tasks(std::ssize(products), [&](Index i) {
    const auto& [m, n, k, a, b, c, c_pitch] = products[i];
    const dnnl_status_t status = dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, n, k, 1, a.data,
                                            a.pitch, b.data, b.pitch, 0, c, c_pitch);
    if (status != dnnl_success) throw std::runtime_error("oneDNN failed to multiply two matrices");
  });
}

}  // namespace spotwise

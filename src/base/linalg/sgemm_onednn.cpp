#include <dnnl.h>

#include <stdexcept>

#include "base/host_tasks.hpp"
#include "base/linalg/sgemm.hpp"

namespace spotwise {

void run_products(const std::vector<Products>& batches) {
  // Wide products are also cut by columns, so that a batch of a few blocks has work for more than a few threads.
  constexpr Index panel_columns = 512;
  std::vector<Products> panels;
  for (const Products& batch : batches) {
    for (Index i = 0; i < batch.count; ++i) {
      for_each_piece({0, batch.n}, panel_columns, [&](Range columns) {
        Products& panel = panels.emplace_back(batch);
        panel.n = columns.size();
        panel.a.data += i * panel.a.step;
        panel.b.data += i * panel.b.step + columns.begin * (panel.b.transposed ? panel.b.pitch : 1);
        panel.c.data += i * panel.c.step + columns.begin;
      });
    }
  }
  // Inside an OpenMP region oneDNN keeps to the calling thread.
  run_host_tasks(std::ssize(panels), [&](Index i) {
    const auto& [count, m, n, k, a, b, c] = panels[i];
    const dnnl_status_t status = dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, n, k, 1, a.data,
                                            a.pitch, b.data, b.pitch, 0, c.data, c.pitch);
    if (status != dnnl_success) throw std::runtime_error("oneDNN failed to multiply two matrices");
  });
}

}  // namespace spotwise

#include <dnnl.h>

#include <stdexcept>

#include "base/host_tasks.hpp"
#include "base/linalg/sgemm.hpp"

namespace spotwise {

void run_products(const std::vector<Products>& batches) {
  // Wide products are also cut by columns, so that a batch of a few blocks has work for more than a few threads.
  constexpr Index tile_columns = 512;
  std::vector<Products> tiles;
  for (const Products& batch : batches) {
    for (Index i = 0; i < batch.count; ++i) {
      for_each_piece({0, batch.n}, tile_columns, [&](Range columns) {
        Products& tile = tiles.emplace_back(batch);
        tile.n = columns.size();
        tile.a.data += i * tile.a.step;
        tile.b.data += i * tile.b.step + columns.begin * (tile.b.transposed ? tile.b.pitch : 1);
        tile.c.data += i * tile.c.step + columns.begin;
      });
    }
  }
  // Inside an OpenMP region oneDNN keeps to the calling thread.
  run_host_tasks(std::ssize(tiles), [&](Index i) {
    const auto& [count, m, n, k, a, b, c] = tiles[i];
    const dnnl_status_t status = dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, n, k, 1, a.data,
                                            a.pitch, b.data, b.pitch, 0, c.data, c.pitch);
    if (status != dnnl_success) throw std::runtime_error("oneDNN failed to multiply two matrices");
  });
}

}  // namespace spotwise

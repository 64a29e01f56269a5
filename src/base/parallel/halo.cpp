#include "base/parallel/halo.hpp"

#include "base/parallel/transport.hpp"

namespace spotwise {

Halo::Halo(const Communicator& comm, HaloPlan plan) : plan_(std::move(plan)), comm_(comm) {
  std::vector<RowMove> packing;
  for (const HaloPlan::Send& send : plan_.sends) {
    for (const SmallIndex row : send.rows) packing.push_back({row, std::ssize(packing)});
  }
  packing_ = to_device("spotwise::parallel::halo_packing", packing);
}

void Halo::start(const Matrix& own_rows) {
  if (comm_.size() == 1) return;
  const Index width = num_columns(own_rows);
  if (width > num_columns(packed_)) {
    packed_ = allocate_matrix("spotwise::parallel::halo_packed", std::ssize(packing_), width);
    received_ = allocate_matrix("spotwise::parallel::halo_ghosts", plan_.num_ghosts, width);
  }
  ghosts_ = Matrix(received_.data(), plan_.num_ghosts, width);
  copy_rows(own_rows, packing_, Matrix(packed_.data(), std::ssize(packing_), width));
  Exchange exchange;
  Real* next = packed_.data();
  for (const auto& [rank, rows] : plan_.sends) {
    exchange.sends.push_back({rank, next, std::ssize(rows) * width});
    next += std::ssize(rows) * width;
  }
  for (const auto& [rank, ghosts] : plan_.receives)
    exchange.receives.push_back({rank, row_of(ghosts_, ghosts.begin), ghosts.size() * width});
  comm_.transport().start(exchange);
  comm_.network().traffic().halo_bytes += std::ssize(packing_) * width * Index{sizeof(Real)};
}

const Matrix& Halo::finish() {
  if (comm_.size() > 1) comm_.transport().finish();
  return ghosts_;
}

}  // namespace spotwise

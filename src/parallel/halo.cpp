#include "spotwise/parallel/halo.hpp"

namespace spotwise {
namespace {

Index halo_bytes = 0;

}  // namespace

Halo::Halo(const Communicator& comm, HaloPlan plan) : plan_(std::move(plan)), transfers_(comm) {
  std::vector<RowMove> packing;
  for (const HaloPlan::Send& send : plan_.sends) {
    for (const SmallIndex row : send.rows) packing.push_back({row, std::ssize(packing)});
  }
  packing_ = to_device("spotwise::parallel::halo_packing", packing);
}

void Halo::start(const Matrix& own_rows) {
  const Index width = num_columns(own_rows);
  if (width != num_columns(packed_)) {
    packed_ = allocate_matrix("spotwise::parallel::halo_packed", std::ssize(packing_), width);
    ghosts_ = allocate_matrix("spotwise::parallel::halo_ghosts", plan_.num_ghosts, width);
    outgoing_ = Kokkos::create_mirror_view(packed_);
    incoming_ = Kokkos::create_mirror_view(ghosts_);
  }
  for (const auto& [rank, ghosts] : plan_.receives) {
    transfers_.receive(rank, incoming_.data() + ghosts.begin * width, ghosts.size() * width * sizeof(Real));
  }
  copy_rows(own_rows, packing_, packed_);
  Kokkos::deep_copy(outgoing_, packed_);
  const Real* next = outgoing_.data();
  for (const auto& [rank, rows] : plan_.sends) {
    transfers_.send(rank, next, rows.size() * width * sizeof(Real));
    next += rows.size() * width;
  }
  halo_bytes += static_cast<Index>(packed_.size() * sizeof(Real));
}

const Matrix& Halo::finish() {
  transfers_.wait();
  Kokkos::deep_copy(ghosts_, incoming_);
  return ghosts_;
}

Index halo_bytes_sent() { return halo_bytes; }

}  // namespace spotwise

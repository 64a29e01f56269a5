#pragma once
#include "spotwise/parallel/halo_plan.hpp"
#include "spotwise/parallel/push_rows.hpp"

namespace spotwise {

/// Carries out a HaloPlan over MPI, staged through the host. Work that needs no ghosts fits between its two calls,
/// which are collective.
class Halo {
 public:
  Halo(const Communicator& comm, HaloPlan plan);

  void start(const Matrix& own_rows);
  /// The ghosts' rows, valid until the next start().
  [[nodiscard]] const Matrix& finish();

 private:
  HaloPlan plan_;
  Transfers transfers_;
  Array<RowMove> packing_;
  Matrix packed_;
  Matrix ghosts_;
  decltype(Kokkos::create_mirror_view(Matrix())) outgoing_;
  decltype(Kokkos::create_mirror_view(Matrix())) incoming_;
};

}  // namespace spotwise

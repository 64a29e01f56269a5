#pragma once
#include "base/parallel/halo_plan.hpp"
#include "base/parallel/push_rows.hpp"

namespace spotwise {

/// Carries out a HaloPlan through the communicator's transport. Work that needs no ghosts fits between its two calls,
/// which are collective.
class Halo {
 public:
  Halo(const Communicator& comm, HaloPlan plan);

  void start(const Matrix& own_rows);
  /// The ghosts' rows, valid until the next start().
  [[nodiscard]] const Matrix& finish();

 private:
  HaloPlan plan_;
  Communicator comm_;
  Array<RowMove> packing_;
  Matrix packed_;  ///< These two have room for the widest rows so far.
  Matrix received_;
  Matrix ghosts_;
};

}  // namespace spotwise

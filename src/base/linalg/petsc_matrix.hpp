#pragma once
#include <memory>
#include <vector>

#include "base/host_arrays.hpp"
#include "base/parallel/halo_plan.hpp"
#include "base/parallel/layout.hpp"

struct _p_Mat;  // NOLINT(*-reserved-identifier,*-naming): PETSc's name

namespace spotwise {

/// A rank's rows of a distributed matrix, with what it takes to apply them.
struct LocalOperator {
  /// Column c is the rank's own row c, or ghost c - rows.rows(). A row's entries keep the order of their global
  /// columns, so that it is summed alike on any number of ranks.
  SparseRows rows;
  HaloPlan halo;
};

/// A square sparse matrix held by PETSc, with its rows and columns distributed by a Layout. All of it is collective.
class PetscMatrix {
 public:
  /// A matrix of ones. This rank's row i has the ascending global columns [offsets[i], offsets[i + 1]) of `columns`.
  PetscMatrix(const Layout& layout, const std::vector<Index>& offsets, const std::vector<SmallIndex>& columns);

  /// A becomes D⁻¹ A, where D holds the row sums. Empty rows stay empty.
  void average_rows();
  /// A becomes D^-½ A D^-½.
  void normalise_symmetrically();

  [[nodiscard]] PetscMatrix transposed() const;
  [[nodiscard]] LocalOperator localise() const;
  /// This rank's rows of A · x, through MatMatMult.
  [[nodiscard]] Table multiply(const Table& own_x) const;

 private:
  explicit PetscMatrix(_p_Mat* matrix);

  std::shared_ptr<_p_Mat> matrix_;
};

}  // namespace spotwise

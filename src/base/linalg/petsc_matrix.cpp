#include "base/linalg/petsc_matrix.hpp"

#include <petscmat.h>
#include <petscsf.h>

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>

namespace spotwise {
namespace {

void check(PetscErrorCode code) {
  if (code == 0) return;
  const char* text = nullptr;
  PetscErrorMessage(code, &text, nullptr);
  throw std::runtime_error(std::string("PETSc: ") + (text != nullptr ? text : "unknown error"));
}

template <class Object>
auto owned(Object* object, PetscErrorCode (*destroy)(Object**)) {
  auto deleter = [destroy](Object* doomed) { destroy(&doomed); };
  return std::unique_ptr<Object, decltype(deleter)>(object, deleter);
}

MPI_Comm comm_of(Mat matrix) { return PetscObjectComm(reinterpret_cast<PetscObject>(matrix)); }

auto row_sums(Mat matrix) {
  Vec sums = nullptr;
  check(MatCreateVecs(matrix, nullptr, &sums));
  auto result = owned(sums, VecDestroy);
  check(MatGetRowSum(matrix, sums));
  return result;
}

/// `ghosts` are the ascending global numbers of the other ranks' rows that this rank reads.
HaloPlan plan_halo(Mat matrix, const PetscInt* ghosts, PetscInt num_ghosts) {
  PetscLayout columns = nullptr;
  check(MatGetLayouts(matrix, nullptr, &columns));
  PetscSF forest = nullptr;
  check(PetscSFCreate(comm_of(matrix), &forest));
  const auto guard = owned(forest, PetscSFDestroy);
  check(PetscSFSetGraphLayout(forest, columns, num_ghosts, nullptr, PETSC_COPY_VALUES, ghosts));
  check(PetscSFSetUp(forest));

  HaloPlan plan;
  plan.num_ghosts = num_ghosts;
#if PETSC_VERSION_GE(3, 22, 0)
  PetscMPIInt count = 0;
#else
  PetscInt count = 0;
#endif
  const PetscMPIInt* ranks = nullptr;
  const PetscInt* offsets = nullptr;
  const PetscInt* places = nullptr;
  check(PetscSFGetRootRanks(forest, &count, &ranks, &offsets, &places, nullptr));
  for (PetscInt i = 0; i < count; ++i) {
    const Index first = places[offsets[i]];  // the ghosts ascend, so one rank's lie together
    plan.receives.push_back({ranks[i], {first, first + offsets[i + 1] - offsets[i]}});
  }
  check(PetscSFGetLeafRanks(forest, &count, &ranks, &offsets, &places));
  for (PetscInt i = 0; i < count; ++i) plan.sends.push_back({ranks[i], {places + offsets[i], places + offsets[i + 1]}});
  return plan;
}

/// Reads the rows of one sequential block of a distributed matrix.
class BlockReader {
 public:
  explicit BlockReader(Mat block) : block_(block) {
    check(MatGetRowIJ(block_, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done_));
    check(MatSeqAIJGetArrayRead(block_, &values));
  }
  ~BlockReader() {
    MatSeqAIJRestoreArrayRead(block_, &values);
    MatRestoreRowIJ(block_, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done_);
  }
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;

  PetscInt rows = 0;
  const PetscInt* offsets = nullptr;
  const PetscInt* columns = nullptr;
  const PetscScalar* values = nullptr;

 private:
  Mat block_;
  PetscBool done_ = PETSC_FALSE;
};

}  // namespace

PetscMatrix::PetscMatrix(Mat matrix) : matrix_(owned(matrix, MatDestroy)) {}

PetscMatrix::PetscMatrix(const Layout& layout, const std::vector<Index>& offsets,
                         const std::vector<SmallIndex>& columns) {
  if (std::max(layout.total_rows(), offsets.back()) > std::numeric_limits<SmallIndex>::max()) {
    throw std::length_error("the graph has too many edges for one rank; use more ranks");
  }
  Mat matrix = nullptr;
  check(MatCreate(layout.comm().handle(), &matrix));
  matrix_ = owned(matrix, MatDestroy);
  const auto own = static_cast<PetscInt>(layout.own_rows());
  check(MatSetSizes(matrix, own, own, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetType(matrix, MATMPIAIJ));
  const std::vector<PetscInt> petsc_offsets(offsets.begin(), offsets.end());
  const std::vector<PetscInt> petsc_columns(columns.begin(), columns.end());
  const std::vector<PetscScalar> ones(columns.size(), 1);
  check(MatMPIAIJSetPreallocationCSR(matrix, petsc_offsets.data(), petsc_columns.data(), ones.data()));
}

void PetscMatrix::average_rows() {
  const auto scale = row_sums(matrix_.get());
  check(VecReciprocal(scale.get()));  // leaves zeros alone
  check(MatDiagonalScale(matrix_.get(), scale.get(), nullptr));
}

void PetscMatrix::normalise_symmetrically() {
  const auto scale = row_sums(matrix_.get());
  check(VecSqrtAbs(scale.get()));
  check(VecReciprocal(scale.get()));
  check(MatDiagonalScale(matrix_.get(), scale.get(), scale.get()));
}

PetscMatrix PetscMatrix::transposed() const {
  Mat transpose = nullptr;
  check(MatTranspose(matrix_.get(), MAT_INITIAL_MATRIX, &transpose));
  return PetscMatrix(transpose);
}

LocalOperator PetscMatrix::localise() const {
  Mat own_block = nullptr;
  Mat ghost_block = nullptr;
  const PetscInt* ghosts = nullptr;
  check(MatMPIAIJGetSeqAIJ(matrix_.get(), &own_block, &ghost_block, &ghosts));
  PetscInt num_ghosts = 0;
  PetscInt first_own = 0;
  check(MatGetSize(ghost_block, nullptr, &num_ghosts));
  check(MatGetOwnershipRange(matrix_.get(), &first_own, nullptr));

  const BlockReader own(own_block);
  const BlockReader other(ghost_block);
  SparseRows rows(own.rows + num_ghosts);
  rows.offsets.reserve(own.rows + 1);
  rows.columns.reserve(own.offsets[own.rows] + other.offsets[own.rows]);
  rows.values.reserve(rows.columns.capacity());
  const auto add_ghost = [&](PetscInt e) { rows.add(own.rows + other.columns[e], static_cast<Real>(other.values[e])); };
  for (PetscInt i = 0; i < own.rows; ++i) {
    PetscInt g = other.offsets[i];
    for (; g < other.offsets[i + 1] && ghosts[other.columns[g]] < first_own; ++g) add_ghost(g);
    for (PetscInt e = own.offsets[i]; e < own.offsets[i + 1]; ++e) {
      rows.add(own.columns[e], static_cast<Real>(own.values[e]));
    }
    for (; g < other.offsets[i + 1]; ++g) add_ghost(g);
    rows.end_row();
  }
  return {std::move(rows), plan_halo(matrix_.get(), ghosts, num_ghosts)};
}

Table PetscMatrix::multiply(const Table& own_x) const {
  const auto rows = static_cast<PetscInt>(own_x.rows);
  const auto columns = static_cast<PetscInt>(own_x.columns);
  std::vector<PetscScalar> by_column(own_x.values.size() + 1);  // never a null pointer, which PETSc would replace
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) by_column[j * rows + i] = own_x(i, j);
  }
  Mat x = nullptr;
  check(MatCreateDense(comm_of(matrix_.get()), rows, PETSC_DECIDE, PETSC_DETERMINE, columns, by_column.data(), &x));
  const auto x_guard = owned(x, MatDestroy);
  Mat y = nullptr;
  check(MatMatMult(matrix_.get(), x, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &y));
  const auto y_guard = owned(y, MatDestroy);

  PetscInt leading = 0;
  const PetscScalar* values = nullptr;
  check(MatDenseGetLDA(y, &leading));
  check(MatDenseGetArrayRead(y, &values));
  Table product(rows, columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) product(i, j) = static_cast<Real>(values[j * leading + i]);
  }
  check(MatDenseRestoreArrayRead(y, &values));
  return product;
}

}  // namespace spotwise

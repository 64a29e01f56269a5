#include "base/linalg/petsc.hpp"

#include <petscmat.h>
#include <petscsf.h>

#include <array>
#include <limits>

#include "base/parallel/mpi_network.hpp"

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

/// On this process alone, so that it serves any communicator, and without the options that a user keeps for other
/// programs.
class PetscSession {
 public:
  PetscSession() {
    PETSC_COMM_WORLD = MPI_COMM_SELF;
    int count = words_.size();
    char** list = arguments_.data();
    if (PetscInitialize(&count, &list, nullptr, nullptr) != 0) throw std::runtime_error("PETSc could not start");
  }
  ~PetscSession() {
    PetscFinalize();
    PETSC_COMM_WORLD = MPI_COMM_NULL;
  }
  PetscSession(const PetscSession&) = delete;
  PetscSession& operator=(const PetscSession&) = delete;

 private:
  // PETSc keeps these pointers, and heeds -skip_petscrc only among its arguments.
  std::array<std::string, 3> words_{"spotwise", "-skip_petscrc", "-no_signal_handler"};
  std::array<char*, 4> arguments_{words_[0].data(), words_[1].data(), words_[2].data(), nullptr};
};

MPI_Comm start_petsc(const Communicator& comm) {
  PetscBool running = PETSC_FALSE;
  PetscInitialized(&running);
  if (running == PETSC_FALSE) keep_with_network(comm, std::make_shared<PetscSession>());
  return mpi_handle(comm);
}

Table multiply(Mat matrix, const Table& own_x) {
  const auto rows = static_cast<PetscInt>(own_x.rows);
  const auto columns = static_cast<PetscInt>(own_x.columns);
  std::vector<PetscScalar> by_column(own_x.values.size() + 1);  // never a null pointer, which PETSc would replace
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) by_column[j * rows + i] = own_x(i, j);
  }
  Mat x = nullptr;
  check(MatCreateDense(PetscObjectComm(reinterpret_cast<PetscObject>(matrix)), rows, PETSC_DECIDE, PETSC_DETERMINE,
                       columns, by_column.data(), &x));
  const auto x_guard = owned(x, MatDestroy);
  Mat y = nullptr;
  check(MatMatMult(matrix, x, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &y));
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

}  // namespace

HaloPlan plan_halo(const Layout& layout, const std::vector<SmallIndex>& ghosts) {
  MPI_Comm comm = start_petsc(layout.comm());
  std::vector<PetscSFNode> owners;
  for (const SmallIndex ghost : ghosts) {
    const int owner = layout.owner(ghost);
    owners.push_back({owner, static_cast<PetscInt>(ghost - layout.rows_of(owner).begin)});
  }
  PetscSF forest = nullptr;
  check(PetscSFCreate(comm, &forest));
  const auto guard = owned(forest, PetscSFDestroy);
  check(PetscSFSetGraph(forest, static_cast<PetscInt>(layout.own_rows()), static_cast<PetscInt>(ghosts.size()), nullptr,
                        PETSC_COPY_VALUES, owners.data(), PETSC_COPY_VALUES));
  check(PetscSFSetUp(forest));

  HaloPlan plan;
  plan.num_ghosts = std::ssize(ghosts);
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

SparseProduct petsc_product(const Layout& layout, const std::vector<Index>& offsets,
                            const std::vector<SmallIndex>& columns, const std::vector<double>& values) {
  if (offsets.back() > std::numeric_limits<PetscInt>::max())
    throw std::length_error("the graph has too many edges for one rank; use more ranks");
  Mat made = nullptr;
  check(MatCreate(start_petsc(layout.comm()), &made));
  const std::shared_ptr<std::remove_pointer_t<Mat>> matrix = owned(made, MatDestroy);
  const auto own = static_cast<PetscInt>(layout.own_rows());
  check(MatSetSizes(made, own, own, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetType(made, MATMPIAIJ));
  const std::vector<PetscInt> petsc_offsets(offsets.begin(), offsets.end());
  const std::vector<PetscInt> petsc_columns(columns.begin(), columns.end());
  const std::vector<PetscScalar> petsc_values(values.begin(), values.end());
  check(MatMPIAIJSetPreallocationCSR(made, petsc_offsets.data(), petsc_columns.data(), petsc_values.data()));
  return [matrix](const Table& own_x) { return multiply(matrix.get(), own_x); };
}

}  // namespace spotwise

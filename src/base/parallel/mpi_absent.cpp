#include "base/linalg/petsc.hpp"

// What the portable build has in place of MPI and PETSc. Without a network, nothing asks for PETSc.
namespace spotwise {

std::shared_ptr<Network> connect(int /*communicator*/) {
  throw std::logic_error("this build has no MPI, so a Context takes no communicator");
}

HaloPlan plan_halo(const Layout& /*layout*/, const std::vector<SmallIndex>& /*ghosts*/) {
  throw std::logic_error("this build has no PETSc");
}

SparseProduct petsc_product(const Layout& /*layout*/, const std::vector<Index>& /*offsets*/,
                            const std::vector<SmallIndex>& /*columns*/, const std::vector<double>& /*values*/) {
  throw std::logic_error("this build has no PETSc");
}

}  // namespace spotwise

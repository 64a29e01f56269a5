#pragma once
#include <vector>

#include "base/linalg/petsc_matrix.hpp"
#include "data/spot.hpp"

namespace spotwise {

enum class Normalisation {
  neighbour_mean,        ///< D⁻¹ A; a node without neighbours gets zero.
  symmetric_with_loops,  ///< D^-½ (A + I) D^-½, as Kipf and Welling's GCN has it.
};

/// What applies a graph's matrix: our Kokkos kernel with a halo exchange, or PETSc's MatMatMult.
enum class OperatorKind { kernel, petsc };

/// The normalised matrix of an undirected graph. Any rank may list any edge. Collective.
[[nodiscard]] PetscMatrix assemble_graph(const Layout& nodes, std::vector<Edge> edges, Normalisation normalisation);

}  // namespace spotwise

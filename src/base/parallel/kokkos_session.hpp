#pragma once
#include <vector>

// Keeps Kokkos, and with it the device compiler, out of the file that starts MPI and PETSc.
namespace spotwise {

void start_kokkos();
void stop_kokkos();

/// Under OMP_PROC_BIND or OMP_PLACES, OpenMP has tied the main thread to one of these before the program starts.
[[nodiscard]] std::vector<int> cores_of_openmp_places();

}  // namespace spotwise

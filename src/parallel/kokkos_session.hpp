#pragma once

// Keeps Kokkos, and with it the device compiler, out of the file that starts MPI and PETSc.
namespace spotwise {

void start_kokkos();
void stop_kokkos();

}  // namespace spotwise

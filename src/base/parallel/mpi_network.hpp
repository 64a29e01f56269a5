#pragma once
#include <mpi.h>

#include "base/parallel/communicator.hpp"

namespace spotwise {

/// The MPI communicator of ranks that have a network, for the libraries that need one.
[[nodiscard]] MPI_Comm mpi_handle(const Communicator& comm);

/// Keeps such a library's state for as long as that network, or one that is split from it, lasts.
void keep_with_network(const Communicator& comm, std::shared_ptr<void> state);

}  // namespace spotwise

#include "formats/output/output_files.hpp"

namespace spotwise {

std::unique_ptr<SharedFile> open_mpi_file(const Communicator& /*comm*/, const StagedFile& /*file*/) {
  throw std::logic_error("this build has no MPI");
}

}  // namespace spotwise

// usage: uses_spotwise REFERENCE SPOTS OUT
#include "app/deconvolve.hpp"
#include "base/parallel/runtime.hpp"
#include "base/parallel/transport.hpp"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const spotwise::Runtime runtime;
  try {
    spotwise::DeconvolveJob job;
    job.reference = argv[1];
    job.spatial = {argv[2]};
    job.out.folder = argv[3];
    spotwise::deconvolve({MPI_COMM_WORLD, spotwise::TransportKind::automatic}, job);
    return 0;
  } catch (const std::exception& error) {
    return spotwise::Runtime::fail(error);
  }
}

#include "base/parallel/kokkos_session.hpp"

#include <Kokkos_Core.hpp>
#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

#include "base/parallel/runtime.hpp"

namespace spotwise {

void start_kokkos() { Kokkos::initialize(); }
void stop_kokkos() { Kokkos::finalize(); }

std::vector<int> cores_of_openmp_places() {
  std::vector<int> cores;
#ifdef KOKKOS_ENABLE_OPENMP
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t known = cores.size();
    cores.resize(known + omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data() + known);
  }
#endif
  return cores;
}

std::string Runtime::back_end() { return Kokkos::DefaultExecutionSpace::name(); }

}  // namespace spotwise

#include "kokkos_session.hpp"

#include <Kokkos_Core.hpp>

#include "spotwise/parallel/runtime.hpp"

namespace spotwise {

void start_kokkos() { Kokkos::initialize(); }
void stop_kokkos() { Kokkos::finalize(); }

std::string Runtime::back_end() { return Kokkos::DefaultExecutionSpace::name(); }

}  // namespace spotwise

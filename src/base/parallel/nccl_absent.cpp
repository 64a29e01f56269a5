#include <stdexcept>

#include "base/parallel/transport.hpp"

namespace spotwise {

bool has_nccl() { return false; }

std::shared_ptr<Transport> make_nccl_transport(const Communicator& /*comm*/, std::chrono::milliseconds /*patience*/) {
  throw std::logic_error("this build has no NCCL");
}

}  // namespace spotwise

#pragma once
#include <mpi.h>

#include <thread>

namespace spotwise {

/// MPI may wait for ever on a host that has dropped off the network, and a rank cannot tell that from a busy one. So a
/// thread on each host answers a roll call, and ends its process with a message if the calls stop. It needs
/// MPI_THREAD_MULTIPLE. Construction and destruction are collective, and the latter waits for all hosts.
class LinkWatch {
 public:
  LinkWatch();
  ~LinkWatch();
  LinkWatch(const LinkWatch&) = delete;
  LinkWatch& operator=(const LinkWatch&) = delete;

 private:
  MPI_Comm hosts_ = MPI_COMM_NULL;  ///< Of each host's first rank.
  std::jthread caller_;
};

}  // namespace spotwise

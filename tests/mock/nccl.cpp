// Before each group or all-reduce, all ranks compare what they have asked for. So whatever would hang the real NCCL,
// or corrupt data, is an error here at once.
#include "nccl.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "base/device.hpp"
#include "base/parallel/mpi_network.hpp"
#include "mock.hpp"

using namespace spotwise;

// NOLINTBEGIN(readability-identifier-naming)
struct ncclComm {
  ncclResult_t later_error = ncclSuccess;
};

mock::Fault mock::next_fault = mock::Fault::none;

namespace {

struct Operation {
  void* memory;
  Index count;
  int peer;
};

std::set<ncclComm_t> living;
const char* last_error = "";
bool in_group = false;
std::vector<Operation> sends;
std::vector<Operation> receives;

/// It is never freed, as MPI has stopped by the time that it would be.
const Communicator& all_ranks() {
  static const auto* const world = new Communicator(connect(MPI_Comm_c2f(MPI_COMM_WORLD)));
  return *world;
}

ncclResult_t fail(ncclResult_t result, const char* why) {
  last_error = why;
  return result;
}

ncclResult_t check_call(const void* memory, std::size_t count, ncclComm_t comm, cudaStream_t stream) {
  if (!living.contains(comm)) return fail(ncclInvalidArgument, "the communicator has ended");
  if (stream != device::stream()) return fail(ncclInvalidArgument, "not the kernels' stream");
  if (!mock::is_device_memory(memory, count * sizeof(float))) return fail(ncclInvalidArgument, "not device memory");
  return ncclSuccess;
}

ncclResult_t add(std::vector<Operation>& list, const void* memory, std::size_t count, int peer, ncclComm_t comm,
                 cudaStream_t stream) {
  if (!in_group) return fail(ncclInvalidUsage, "a send or receive outside a group can deadlock");
  const ncclResult_t result = check_call(memory, count, comm, stream);
  if (result == ncclSuccess) list.push_back({const_cast<void*>(memory), static_cast<Index>(count), peer});
  return result;
}

/// Each peer must be at the same kind of step, and send the sizes that are expected of it, in order.
bool all_agree(Index step) {
  const Communicator& world = all_ranks();
  Parcels<Index> offered(world.size(), {step});
  Parcels<Index> expected = offered;
  for (const Operation& send : sends) offered[send.peer].push_back(send.count);
  for (const Operation& receive : receives) expected[receive.peer].push_back(receive.count);
  return world.sum(world.exchange(offered) == expected ? 0 : 1) == 0;
}

ncclResult_t suffer_any_fault() {
  static int steps = 0;
  const Communicator& world = all_ranks();
  if (++steps == mock::setting("MOCK_NCCL_FAILS_AT", -1) && world.rank() == world.size() - 1)
    mock::next_fault = mock::Fault::reported;
  mock::stream_is_stuck = mock::next_fault != mock::Fault::none;
  for (ncclComm_t comm : living) {
    comm->later_error =
        mock::next_fault == mock::Fault::reported ? fail(ncclRemoteError, "the network is down") : ncclSuccess;
  }
  mock::next_fault = mock::Fault::none;
  return ncclSuccess;
}

}  // namespace

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::memset(id->internal, rank + 1, sizeof(id->internal));
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  const Communicator& world = all_ranks();
  const std::vector<char> ids = world.gather_all(std::vector{id.internal[127]});
  const std::vector<std::string> gpus = world.gather_all(std::vector{device::identity()});
  if (ranks != world.size() || rank != world.rank() || ids[0] == 0 || std::ranges::count(ids, ids[0]) != ranks) {
    return fail(ncclInvalidArgument, "the ranks disagree");
  }
  if (std::set(gpus.begin(), gpus.end()).size() < gpus.size()) return fail(ncclInvalidUsage, "ranks share a GPU");
  living.insert(*comm = new ncclComm);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (living.erase(comm) == 0) std::abort();
  delete comm;
  mock::stream_is_stuck = false;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (mock::stream_is_stuck) std::abort();  // the real one would wait for ever
  return ncclCommAbort(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  *error = comm->later_error;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "remote error" : "invalid use";
}
const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_error; }

ncclResult_t ncclGroupStart() {
  return std::exchange(in_group, true) ? fail(ncclInvalidUsage, "a group is open") : ncclSuccess;
}

ncclResult_t ncclSend(const void* from, std::size_t count, ncclDataType_t /*type*/, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add(sends, from, count, peer, comm, stream);
}

ncclResult_t ncclRecv(void* to, std::size_t count, ncclDataType_t /*type*/, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add(receives, to, count, peer, comm, stream);
}

ncclResult_t ncclGroupEnd() {
  if (!std::exchange(in_group, false)) return fail(ncclInvalidUsage, "no group is open");
  const bool matched = all_agree(-1);
  if (matched) {
    const mock::OnDevice open;
    Network& transfers = all_ranks().network();
    for (const auto& [memory, count, peer] : receives) transfers.receive(peer, memory, count * sizeof(float));
    for (const auto& [memory, count, peer] : sends) transfers.send(peer, memory, count * sizeof(float));
    transfers.wait();
  }
  sends.clear();
  receives.clear();
  return matched ? suffer_any_fault() : fail(ncclInvalidUsage, "unmatched or misordered operations");
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t /*type*/,
                           ncclRedOp_t /*operation*/, ncclComm_t comm, cudaStream_t stream) {
  if (const ncclResult_t result = check_call(to, count, comm, stream); result != ncclSuccess) return result;
  if (!all_agree(static_cast<Index>(count))) return fail(ncclInvalidUsage, "unmatched or misordered operations");
  const mock::OnDevice open;
  MPI_Allreduce(from == to ? MPI_IN_PLACE : from, to, static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  return suffer_any_fault();
}
// NOLINTEND(readability-identifier-naming)

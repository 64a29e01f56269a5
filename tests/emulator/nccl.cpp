// NCCL's calls, carried out over MPI. Before each group or all-reduce, all ranks compare what they have asked for. So
// whatever would hang the real NCCL, or corrupt data, is an error here at once.
#include <nccl.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "base/device.hpp"
#include "base/parallel/mpi_network.hpp"
#include "emulator.hpp"

using namespace spotwise;
using emulator::NcclFault;

struct ncclComm {  // NOLINT(readability-identifier-naming)
  Communicator ranks;
  ncclResult_t later_error = ncclSuccess;
  int polls_to_settle = 0;     ///< Negative for never.
  std::function<void()> work;  ///< Reaches the stream only once its call has settled.
  bool stuck = false;
};

namespace {

struct Operation {
  void* memory;
  Index count;
  int peer;
};

std::vector<ncclComm_t> living;
const char* last_error = "";
bool in_group = false;
std::vector<Operation> sends;
std::vector<Operation> receives;

cudaStream_t halo_stream() { return static_cast<cudaStream_t>(device::handle(device::Stream::halo)); }
void* floats_at(const void* first, std::size_t count) { return emulator::bytes_at(first, count * sizeof(float)); }

/// The program gives NCCL only to the first ranks of a job, or to one alone.
MPI_Comm first_ranks(int count) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group first = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  int range[1][3] = {{0, count - 1, 1}};
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_range_incl(all, 1, range, &first);
  count == 1 ? MPI_Comm_dup(MPI_COMM_SELF, &comm) : MPI_Comm_create_group(MPI_COMM_WORLD, first, 0, &comm);
  return comm;
}

ncclResult_t fail(ncclResult_t result, const char* why) {
  last_error = why;
  return result;
}

ncclResult_t check_call(const void* memory, std::size_t count, ncclComm_t comm, cudaStream_t stream) {
  if (std::ranges::count(living, comm) == 0) return fail(ncclInvalidArgument, "the communicator has ended");
  if (comm->polls_to_settle != 0) return fail(ncclInvalidUsage, "the last call has not settled");
  if (stream != halo_stream()) return fail(ncclInvalidArgument, "not the halo's stream");
  if (!emulator::is_device_memory(memory, count * sizeof(float))) return fail(ncclInvalidArgument, "not device memory");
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
bool all_agree(const Communicator& world, Index step) {
  Parcels<Index> offered(world.size(), {step});
  Parcels<Index> expected = offered;
  for (const Operation& send : sends) offered[send.peer].push_back(send.count);
  for (const Operation& receive : receives) expected[receive.peer].push_back(receive.count);
  return world.sum(world.exchange(offered) == expected ? 0 : 1) == 0;
}

ncclResult_t start(ncclComm_t comm, std::function<void()> work) {
  static int steps = 0;
  const bool is_last = comm->ranks.rank() == comm->ranks.size() - 1;
  NcclFault fate = std::exchange(emulator::next_nccl_fault, NcclFault::none);
  if (++steps == emulator::setting("EMULATED_NCCL_FAILS_AT", -1) && is_last) fate = NcclFault::reported;
  if (fate == NcclFault::reported) comm->later_error = fail(ncclRemoteError, "the network is down");
  comm->stuck = comm->ranks.sum(fate != NcclFault::none ? 1 : 0) > 0;
  if (emulator::setting("EMULATED_NCCL_ISOLATED", 0) != 0) {
    comm->later_error = fail(ncclUnhandledCudaError, "a peer's GPU cannot be reached");
    comm->stuck = true;
  }
  emulator::set_stuck(halo_stream(), comm->stuck);
  if (!comm->stuck) comm->work = std::move(work);
  comm->polls_to_settle = 2;
  return ncclInProgress;
}

}  // namespace

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::memset(id->internal, rank + 1, sizeof(id->internal));
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank, ncclConfig_t* config) {
  if (config->blocking != 0) return fail(ncclInvalidUsage, "a communicator that blocks would hang on a dead peer");
  MPI_Comm handle = first_ranks(ranks);
  const Communicator world(connect(MPI_Comm_c2f(handle)));
  MPI_Comm_free(&handle);
  const std::vector<char> ids = world.gather_all(std::vector{id.internal[127]});
  const std::vector<int> gpus = world.gather_all(std::vector{emulator::current_gpu()});
  if (rank != world.rank() || ids[0] == 0 || std::ranges::count(ids, ids[0]) != ranks) {
    return fail(ncclInvalidArgument, "the ranks disagree");
  }
  if (std::set(gpus.begin(), gpus.end()).size() < gpus.size()) return fail(ncclInvalidUsage, "ranks share a GPU");
  living.push_back(*comm = new ncclComm{world, ncclSuccess, 2, {}});
  return ncclInProgress;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  comm->polls_to_settle = comm->stuck ? -1 : 2;
  return ncclInProgress;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (std::erase(living, comm) == 0) std::abort();
  if (comm->stuck) emulator::set_stuck(halo_stream(), false);
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm->stuck || comm->polls_to_settle != 0) std::abort();  // the real one would wait for ever
  return ncclCommAbort(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  if (comm->polls_to_settle == 1 && comm->work) emulator::enqueue(halo_stream(), std::exchange(comm->work, {}));
  if (comm->polls_to_settle > 0) --comm->polls_to_settle;
  *error = comm->polls_to_settle != 0 ? ncclInProgress : comm->later_error;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError          ? "remote error"
         : result == ncclUnhandledCudaError ? "unhandled cuda error"
                                            : "invalid use";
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
  ncclComm_t comm = living.back();  // an empty group names none, and the program uses only its newest
  if (!all_agree(comm->ranks, -1)) {
    sends.clear();
    receives.clear();
    return fail(ncclInvalidUsage, "unmatched or misordered operations");
  }
  return start(comm, [comm, outgoing = std::exchange(sends, {}), incoming = std::exchange(receives, {})] {
    Network& transfers = comm->ranks.network();
    for (const auto& [memory, count, peer] : incoming)
      transfers.receive(peer, floats_at(memory, count), count * sizeof(float));
    for (const auto& [memory, count, peer] : outgoing)
      transfers.send(peer, floats_at(memory, count), count * sizeof(float));
    transfers.wait();
  });
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t /*type*/,
                           ncclRedOp_t /*operation*/, ncclComm_t comm, cudaStream_t stream) {
  if (const ncclResult_t result = check_call(to, count, comm, stream); result != ncclSuccess) return result;
  if (!all_agree(comm->ranks, static_cast<Index>(count)))
    return fail(ncclInvalidUsage, "unmatched or misordered operations");
  return start(comm, [=] {
    MPI_Allreduce(from == to ? MPI_IN_PLACE : floats_at(from, count), floats_at(to, count), static_cast<int>(count),
                  MPI_FLOAT, MPI_SUM, mpi_handle(comm->ranks));
  });
}

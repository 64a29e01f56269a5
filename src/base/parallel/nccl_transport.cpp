#include <fmt/format.h>
#include <nccl.h>

#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/device.hpp"
#include "base/parallel/transport.hpp"

namespace spotwise {
namespace {

class NcclTransport final : public Transport {
 public:
  NcclTransport(Communicator comm, std::chrono::milliseconds patience) : comm_(std::move(comm)), patience_(patience) {
    std::vector<ncclUniqueId> id;
    comm_.on_root([&] { check(ncclGetUniqueId(&id.emplace_back())); });
    check(ncclCommInitRank(&nccl_, comm_.size(), comm_.gather_all(id)[0], comm_.rank()));
  }

  ~NcclTransport() override {
    // Destroying waits for the other ranks, which after a failure may never come.
    if (nccl_ != nullptr) (std::uncaught_exceptions() > 0 ? ncclCommAbort : ncclCommDestroy)(nccl_);
  }

  [[nodiscard]] const char* name() const override { return "nccl"; }

  /// Sends and receives block the GPU, so they can only all make progress as one group.
  void start(const Exchange& exchange) override {
    check(ncclGroupStart());
    ncclResult_t status = ncclSuccess;
    for (const auto& [rank, values, count] : exchange.sends) {
      if (count > 0 && status == ncclSuccess) status = ncclSend(values, count, ncclFloat, rank, nccl_, stream());
      count_sent(count);
    }
    for (const auto& [rank, values, count] : exchange.receives) {
      if (count > 0 && status == ncclSuccess) status = ncclRecv(values, count, ncclFloat, rank, nccl_, stream());
    }
    const ncclResult_t ended = ncclGroupEnd();  // a group must be ended even after an error
    check(status != ncclSuccess ? status : ended);
  }

  /// A failed operation never ends, so a later wait on the stream would hang. This one watches for errors.
  void finish() override {
    const auto deadline = std::chrono::steady_clock::now() + patience_;
    while (!device::is_idle()) {
      ncclResult_t status = ncclSuccess;
      check(ncclCommGetAsyncError(nccl_, &status));
      check(status);
      if (std::chrono::steady_clock::now() > deadline)
        fail(fmt::format("no answer from the other ranks in {} s", patience_.count() / 1000));
      if (comm_.has_network()) comm_.network().poll();  // another rank may need that before it can get here
      std::this_thread::yield();
    }
  }

  /// The other ranks' parts are made zero, so the sum is exact in whatever order NCCL takes it.
  void share(Real* values, Index count) override {
    const Range own = even_part(count, comm_.size(), comm_.rank());
    device::start_zeroing(values, own.begin * sizeof(Real));
    device::start_zeroing(values + own.end, (count - own.end) * sizeof(Real));
    check(ncclAllReduce(values, values, count, ncclFloat, ncclSum, nccl_, stream()));
    count_sent(2 * (count - own.size()));
    finish();
  }

 private:
  static cudaStream_t stream() { return static_cast<cudaStream_t>(device::stream()); }

  void count_sent(Index values) const {
    if (comm_.has_network()) comm_.network().traffic().count_message(values * Index{sizeof(Real)});
  }

  void check(ncclResult_t status) {
    if (status != ncclSuccess) fail(fmt::format("{}: {}", ncclGetErrorString(status), ncclGetLastError(nullptr)));
  }

  [[noreturn]] void fail(const std::string& cause) {
    if (nccl_ != nullptr) ncclCommAbort(std::exchange(nccl_, nullptr));
    throw std::runtime_error(
        fmt::format("NCCL failed ({}); NCCL_DEBUG=WARN says more, and --transport mpi does without it", cause));
  }

  Communicator comm_;
  std::chrono::milliseconds patience_;
  ncclComm_t nccl_ = nullptr;
};

}  // namespace

bool has_nccl() { return true; }

std::shared_ptr<Transport> make_nccl_transport(const Communicator& comm, std::chrono::milliseconds patience) {
  return std::make_shared<NcclTransport>(comm, patience);
}

}  // namespace spotwise

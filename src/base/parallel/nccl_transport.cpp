#include <cuda_runtime_api.h>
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

/// If one rank fails to start, the others learn of it only by waiting so long.
constexpr std::chrono::milliseconds patience_at_start = std::chrono::minutes(2);

std::string with_advice(const std::string& cause) {
  return fmt::format("NCCL failed ({}); NCCL_DEBUG=WARN says more, and --transport mpi-staged does without it", cause);
}

/// The communicator does not block, and no operation outlasts finish(). So the host only ever waits in wait_until(),
/// where it sees a dead peer.
class NcclTransport final : public Transport {
 public:
  NcclTransport(Communicator comm, std::chrono::milliseconds patience)
      : comm_(std::move(comm)), patience_(std::min(patience, patience_at_start)) {
    try {
      std::vector<ncclUniqueId> id;
      comm_.on_root([&] { check(ncclGetUniqueId(&id.emplace_back())); });
      comm_.broadcast(id);
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      config.blocking = 0;
      comm_.together([&] { settle(ncclCommInitRankConfig(&nccl_, comm_.size(), id[0], comm_.rank(), &config)); });
      try_out();
    } catch (const std::runtime_error& error) {
      abandon();
      throw NcclUnusable(with_advice(error.what()), error.what());
    }
    patience_ = patience;
    started_ = true;
  }

  ~NcclTransport() override {
    if (nccl_ == nullptr) return;
    if (std::uncaught_exceptions() > 0) {  // the other ranks may never come
      ncclCommAbort(nccl_);
      return;
    }
    try {
      settle(ncclCommFinalize(nccl_));
      ncclCommDestroy(nccl_);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it has been aborted, and its work is done
    }
  }

  [[nodiscard]] const char* name() const override { return "nccl"; }

  /// Sends and receives block the GPU, so they can only all make progress as one group.
  void start(const Exchange& exchange) override {
    device::follow(device::Stream::halo, device::Stream::kernels);
    check(ncclGroupStart());
    ncclResult_t status = ncclSuccess;
    for (const auto& [rank, values, count] : exchange.sends) {
      if (count > 0 && is_sound(status)) status = ncclSend(values, count, ncclFloat, rank, nccl_, stream());
      count_sent(count);
    }
    for (const auto& [rank, values, count] : exchange.receives) {
      if (count > 0 && is_sound(status)) status = ncclRecv(values, count, ncclFloat, rank, nccl_, stream());
      if (count > 0 && comm_.has_network()) ++comm_.network().traffic().messages;
    }
    const ncclResult_t ended = ncclGroupEnd();  // a group must be ended even after an error
    settle(is_sound(status) ? ended : status);
  }

  void finish() override {
    wait_until([](ncclResult_t /*state*/) { return device::is_idle(device::Stream::halo); });
  }

  /// The other ranks' parts are made zero, so the sum is exact in whatever order NCCL takes it.
  void share(Real* values, Index count) override {
    const Range own = even_part(count, comm_.size(), comm_.rank());
    device::start_zeroing(values, own.begin * sizeof(Real));
    device::start_zeroing(values + own.end, (count - own.end) * sizeof(Real));
    device::follow(device::Stream::halo, device::Stream::kernels);
    settle(ncclAllReduce(values, values, count, ncclFloat, ncclSum, nccl_, stream()));
    count_sent(2 * (count - own.size()));
    finish();
  }

 private:
  static cudaStream_t stream() { return static_cast<cudaStream_t>(device::handle(device::Stream::halo)); }
  static bool is_sound(ncclResult_t status) { return status == ncclSuccess || status == ncclInProgress; }

  /// NCCL connects two GPUs only when they first exchange something, and that is where it most often fails.
  void try_out() {
    std::shared_ptr<void> memory;
    comm_.together([&] {
      void* allocated = nullptr;
      if (cudaMalloc(&allocated, 2 * sizeof(Real)) != cudaSuccess) fail("out of GPU memory");
      memory.reset(allocated, cudaFree);
    });
    auto* values = static_cast<Real*>(memory.get());
    const int next = (comm_.rank() + 1) % comm_.size();
    const int previous = (comm_.rank() + comm_.size() - 1) % comm_.size();
    comm_.together([&] {
      device::start_zeroing(values, sizeof(Real));
      start({{{next, values, 1}}, {{previous, values + 1, 1}}});
      finish();
    });
    comm_.together([&] { share(values, 2); });
  }

  void count_sent(Index values) const {
    if (comm_.has_network()) comm_.network().traffic().count_message(values * Index{sizeof(Real)});
  }

  template <class Condition>
  void wait_until(const Condition& holds) {
    const auto start = std::chrono::steady_clock::now();
    for (ncclResult_t state = ncclSuccess;; std::this_thread::yield()) {
      check(ncclCommGetAsyncError(nccl_, &state));
      check(state);
      if (holds(state)) break;
      if (std::chrono::steady_clock::now() > start + patience_)
        fail(fmt::format("no answer from the other ranks in {} s", patience_.count() / 1000));
      if (comm_.has_network()) comm_.network().poll();  // another rank may need that before it can get here
    }
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (comm_.has_network()) comm_.network().traffic().seconds_waiting += waited.count();
  }

  /// Until a call has settled, its work is not on the stream, and no other call may be made.
  void settle(ncclResult_t status) {
    check(status);
    wait_until([](ncclResult_t state) { return state == ncclSuccess; });
  }

  void check(ncclResult_t status) {
    if (!is_sound(status)) fail(fmt::format("{}: {}", ncclGetErrorString(status), ncclGetLastError(nullptr)));
  }

  void abandon() {
    if (nccl_ != nullptr) ncclCommAbort(std::exchange(nccl_, nullptr));
  }

  [[noreturn]] void fail(const std::string& cause) {
    abandon();
    throw std::runtime_error(started_ ? with_advice(cause) : cause);
  }

  Communicator comm_;
  std::chrono::milliseconds patience_;
  ncclComm_t nccl_ = nullptr;
  bool started_ = false;
};

}  // namespace

bool has_nccl() { return true; }

std::shared_ptr<Transport> make_nccl_transport(const Communicator& comm, std::chrono::milliseconds patience) {
  return std::make_shared<NcclTransport>(comm, patience);
}

}  // namespace spotwise

#include "base/parallel/transport.hpp"

#include <set>

#include "base/device.hpp"
#include "base/error.hpp"

namespace spotwise {
namespace {

using device::Stream;

class MpiTransport final : public Transport {
 public:
  MpiTransport(Communicator comm, bool staged, std::string why_not_nccl = {})
      : comm_(std::move(comm)), staged_(staged), why_not_nccl_(std::move(why_not_nccl)) {}

  [[nodiscard]] const char* name() const override {
    return !comm_.has_network() ? "none" : staged_ ? "mpi-staged" : "mpi";
  }

  [[nodiscard]] std::string why_not_nccl() const override { return why_not_nccl_; }

  void start(const Exchange& exchange) override {
    Exchange posted = exchange;
    if (staged_) {
      stage(posted.sends, outgoing_);
      stage(posted.receives, incoming_);
      device::follow(Stream::halo, Stream::kernels);
      for (std::size_t m = 0; m < posted.sends.size(); ++m) {
        device::start_copy(posted.sends[m].values, exchange.sends[m].values, posted.sends[m].count * sizeof(Real),
                           Stream::halo);
      }
      targets_ = exchange.receives;
    }
    device::wait(staged_ ? Stream::halo : Stream::kernels);  // MPI knows nothing of streams
    for (const auto& [rank, values, count] : posted.receives)
      comm_.network().receive(rank, values, count * sizeof(Real));
    for (const auto& [rank, values, count] : posted.sends) comm_.network().send(rank, values, count * sizeof(Real));
  }

  void finish() override {
    comm_.network().wait();
    const Real* next = incoming_.reserve<Real>(0);
    for (const auto& [rank, values, count] : targets_) {
      device::start_copy(values, next, count * sizeof(Real), Stream::halo);
      next += count;
    }
    if (staged_) device::wait(Stream::halo);
  }

  void share(Real* values, Index count) override {
    const auto part_of = [&](int owner, int peer) {
      const Range part = even_part(count, comm_.size(), owner);
      return Exchange::Message{peer, values + part.begin, part.size()};
    };
    Exchange exchange;
    for (int r = 0; r < comm_.size(); ++r) {
      if (r == comm_.rank()) continue;
      exchange.sends.push_back(part_of(comm_.rank(), r));
      exchange.receives.push_back(part_of(r, r));
    }
    start(exchange);
    finish();
  }

 private:
  /// Points the messages at places in `buffer`, end to end.
  static void stage(std::vector<Exchange::Message>& messages, device::PinnedBuffer& buffer) {
    Index total = 0;
    for (const Exchange::Message& message : messages) total += message.count;
    Real* next = buffer.reserve<Real>(total);
    for (Exchange::Message& message : messages) {
      message.values = next;
      next += message.count;
    }
  }

  Communicator comm_;
  bool staged_;
  std::string why_not_nccl_;
  device::PinnedBuffer outgoing_;
  device::PinnedBuffer incoming_;
  std::vector<Exchange::Message> targets_;
};

bool each_rank_has_a_gpu(const Communicator& comm) {
  const std::vector<std::string> all = comm.gather_all(std::vector{device::identity()});
  const std::set<std::string> distinct(all.begin(), all.end());
  return distinct.size() == all.size() && !distinct.contains("");
}

}  // namespace

std::shared_ptr<Transport> make_transport(const Communicator& comm, TransportKind kind) {
  if (kind == TransportKind::nccl) {
    if (!has_nccl()) refuse("this build has no NCCL; use --transport mpi");
    if (!each_rank_has_a_gpu(comm))
      refuse("NCCL needs a GPU for each rank, and some share one; use --transport mpi-staged");
    return make_nccl_transport(comm);
  }
  if (kind == TransportKind::automatic && has_nccl() && comm.size() > 1 && each_rank_has_a_gpu(comm)) {
    try {
      return make_nccl_transport(comm);
    } catch (const NcclUnusable& failure) {
      return std::make_shared<MpiTransport>(comm, true, failure.cause);
    }
  }
  // An MPI that was built for CUDA may still use a network that cannot read a GPU's memory, so the user must ask.
  const bool direct =
      !device::is_separate() || (kind == TransportKind::mpi && comm.has_network() && comm.network().reaches_device());
  return std::make_shared<MpiTransport>(comm, kind == TransportKind::mpi_staged || !direct);
}

Communicator Communicator::with_transport(TransportKind kind) const {
  Communicator equipped = *this;
  equipped.transport_ = make_transport(*this, kind);
  equipped.transport_kind_ = equipped.transport_->why_not_nccl().empty() ? kind : TransportKind::mpi_staged;
  return equipped;
}

Communicator Communicator::split(int first_ranks) const {
  if (first_ranks >= size_) return *this;
  Communicator side(network_->split(first_ranks));
  if (rank_ >= first_ranks) return side;
  return side.with_transport(first_ranks > 1 ? transport_kind_ : TransportKind::automatic);
}

Transport& Communicator::transport() const {
  if (!transport_) throw std::logic_error("this communicator was made without a transport");
  return *transport_;
}

}  // namespace spotwise

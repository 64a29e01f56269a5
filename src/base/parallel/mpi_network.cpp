#include "base/parallel/mpi_network.hpp"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <limits>

namespace spotwise {
namespace {

constexpr Index longest_message = Index{1} << 30;  // MPI counts are ints

class MpiNetwork final : public Network {
 public:
  /// Takes over `handle`.
  explicit MpiNetwork(MPI_Comm handle) : handle_(handle) {
    MPI_Comm_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);  // so no return code needs a check
    MPI_Comm_rank(handle_, &rank_);
    MPI_Comm_size(handle_, &size_);
  }

  ~MpiNetwork() override {
    kept_.clear();
    MPI_Comm_free(&handle_);
  }

  [[nodiscard]] MPI_Comm handle() const { return handle_; }
  void keep(std::shared_ptr<void> state) { kept_.push_back(std::move(state)); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] Traffic& traffic() override { return traffic_; }

  [[nodiscard]] bool reaches_device() const override {
#ifdef MPIX_CUDA_AWARE_SUPPORT
    return MPIX_Query_cuda_support() != 0;
#else
    return false;
#endif
  }

  [[nodiscard]] std::shared_ptr<Network> on_this_node() override {
    MPI_Comm node = MPI_COMM_NULL;
    collective([&] { MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node); });
    return std::make_shared<MpiNetwork>(node);
  }

  void add_up(std::span<Index> values) override {
    for_each_piece({0, std::ssize(values)}, longest_message, [&](Range piece) {
      collective([&] {
        MPI_Allreduce(MPI_IN_PLACE, &values[piece.begin], static_cast<int>(piece.size()), MPI_INT64_T, MPI_SUM,
                      handle_);
      });
    });
  }

  [[nodiscard]] Index sum_before(Index value) override {
    Index through_here = 0;
    collective([&] { MPI_Scan(&value, &through_here, 1, MPI_INT64_T, MPI_SUM, handle_); });
    return through_here - value;
  }

  void maximise(std::span<double> values) override {
    collective([&] {
      MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX, handle_);
    });
  }

  [[nodiscard]] std::vector<Index> gather_counts(Index count) override {
    std::vector<Index> counts(size_);
    collective([&] { MPI_Allgather(&count, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, handle_); });
    return counts;
  }

  void gather_elements(const void* own, void* all, const std::vector<Index>& counts,
                       std::size_t element_bytes) override {
    std::vector<int> sizes;
    std::vector<int> starts;
    Index total = 0;
    for (const Index count : counts) {
      starts.push_back(static_cast<int>(total));
      sizes.push_back(static_cast<int>(count));
      total += count;
    }
    if (total > std::numeric_limits<int>::max()) throw std::length_error("too many values to copy to every rank");
    MPI_Datatype element = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(static_cast<int>(element_bytes), MPI_BYTE, &element);
    MPI_Type_commit(&element);
    collective([&] { MPI_Allgatherv(own, sizes[rank_], element, all, sizes.data(), starts.data(), element, handle_); });
    MPI_Type_free(&element);
  }

  [[nodiscard]] std::vector<Index> exchange_counts(const std::vector<Index>& counts) override {
    std::vector<Index> received(size_);
    collective([&] { MPI_Alltoall(counts.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, handle_); });
    return received;
  }

  void send(int rank, const void* data, std::size_t bytes) override {
    for_each_piece({0, static_cast<Index>(bytes)}, longest_message, [&](Range piece) {
      traffic_.count_message(piece.size());
      MPI_Isend(static_cast<const char*>(data) + piece.begin, static_cast<int>(piece.size()), MPI_BYTE, rank, 0,
                handle_, &requests_.emplace_back());
    });
  }

  void receive(int rank, void* data, std::size_t bytes) override {
    for_each_piece({0, static_cast<Index>(bytes)}, longest_message, [&](Range piece) {
      MPI_Irecv(static_cast<char*>(data) + piece.begin, static_cast<int>(piece.size()), MPI_BYTE, rank, 0, handle_,
                &requests_.emplace_back());
    });
  }

  void wait() override {
    waiting([&] { MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE); });
    requests_.clear();
  }

  void poll() override {
    int arrived = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, handle_, &arrived, MPI_STATUS_IGNORE);
  }

 private:
  template <class Operation>
  void waiting(const Operation& operation) {
    const double start = MPI_Wtime();
    operation();
    traffic_.seconds_waiting += MPI_Wtime() - start;
  }

  template <class Operation>
  void collective(const Operation& operation) {
    ++traffic_.collectives;
    waiting(operation);
  }

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
  Traffic traffic_;
  std::vector<MPI_Request> requests_;
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace

std::shared_ptr<Network> connect(int communicator) {
  int running = 0;
  MPI_Initialized(&running);
  if (running == 0) throw std::logic_error("start MPI before giving a Context a communicator");
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_Comm_f2c(communicator), &copy);
  return std::make_shared<MpiNetwork>(copy);
}

MPI_Comm mpi_handle(const Communicator& comm) { return dynamic_cast<MpiNetwork&>(comm.network()).handle(); }

void keep_with_network(const Communicator& comm, std::shared_ptr<void> state) {
  dynamic_cast<MpiNetwork&>(comm.network()).keep(std::move(state));
}

}  // namespace spotwise

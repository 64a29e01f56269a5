#include "base/parallel/communicator.hpp"

#include <algorithm>
#include <limits>
#include <new>

#include "base/error.hpp"

// MPI's default handler ends the job on an error, so no return code needs a check.
namespace spotwise {
namespace {

constexpr Index longest_message = Index{1} << 30;  // MPI counts are ints
Index total_bytes_sent = 0;
double total_seconds_waiting = 0;

class Waiting {
 public:
  Waiting() { total_seconds_waiting -= MPI_Wtime(); }
  ~Waiting() { total_seconds_waiting += MPI_Wtime(); }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
};

}  // namespace

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

void Communicator::together(const std::function<void()>& work) const {
  std::vector<std::string> failure;  // its kind, then its message
  try {
    work();
  } catch (const InputError& error) {
    failure = {"input", error.what()};
  } catch (const std::bad_alloc&) {
    failure = {"other", "out of memory"};
  } catch (const std::exception& error) {
    failure = {"other", error.what()};
  }
  if (sum(std::ssize(failure)) == 0) return;
  failure = gather_all(failure);
  if (failure[0] == "input") throw InputError(failure[1]);
  throw std::runtime_error(failure[1]);
}

double Communicator::seconds_waiting() { return total_seconds_waiting; }

void Communicator::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

void Communicator::add_up(std::span<Index> values) const {
  const Waiting waiting;
  for_each_piece({0, std::ssize(values)}, longest_message, [&](Range piece) {
    MPI_Allreduce(MPI_IN_PLACE, &values[piece.begin], static_cast<int>(piece.size()), MPI_INT64_T, MPI_SUM, handle_);
  });
}

Index Communicator::sum(Index value) const {
  add_up({&value, 1});
  return value;
}

Index Communicator::sum_before(Index value) const {
  const Waiting waiting;
  Index through_here = 0;
  MPI_Scan(&value, &through_here, 1, MPI_INT64_T, MPI_SUM, handle_);
  return through_here - value;
}

void Communicator::maximise(std::span<double> values) const {
  const Waiting waiting;
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX, handle_);
}

std::vector<std::string> Communicator::gather_all(const std::vector<std::string>& values) const {
  std::vector<Index> lengths;
  std::vector<char> letters;
  for (const std::string& value : values) {
    lengths.push_back(std::ssize(value));
    letters.insert(letters.end(), value.begin(), value.end());
  }
  letters = gather_all(letters);
  std::vector<std::string> all;
  auto next = letters.begin();
  for (const Index length : gather_all(lengths)) {
    all.emplace_back(next, next + length);
    next += length;
  }
  return all;
}

std::vector<Index> Communicator::gather_counts(Index count) const {
  const Waiting waiting;
  std::vector<Index> counts(size_);
  MPI_Allgather(&count, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, handle_);
  return counts;
}

std::vector<Index> Communicator::exchange_counts(const std::vector<Index>& counts) const {
  const Waiting waiting;
  std::vector<Index> received(size_);
  MPI_Alltoall(counts.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, handle_);
  return received;
}

void Communicator::gather_elements(const void* own, void* all, const std::vector<Index>& counts,
                                   std::size_t element_bytes) const {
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
  MPI_Allgatherv(own, sizes[rank_], element, all, sizes.data(), starts.data(), element, handle_);
  MPI_Type_free(&element);
}

void Communicator::exchange_bytes(const std::vector<std::span<const std::byte>>& outgoing,
                                  const std::vector<std::span<std::byte>>& incoming) const {
  Transfers transfers(*this);
  for (int r = 0; r < size_; ++r) transfers.receive(r, incoming[r].data(), incoming[r].size());
  for (int r = 0; r < size_; ++r) transfers.send(r, outgoing[r].data(), outgoing[r].size());
  transfers.wait();
}

void Transfers::send(int rank, const void* data, std::size_t bytes) {
  count_sent(bytes);
  for_each_piece({0, static_cast<Index>(bytes)}, longest_message, [&](Range piece) {
    MPI_Isend(static_cast<const char*>(data) + piece.begin, static_cast<int>(piece.size()), MPI_BYTE, rank, 0, comm_,
              &requests_.emplace_back());
  });
}

void Transfers::receive(int rank, void* data, std::size_t bytes) {
  for_each_piece({0, static_cast<Index>(bytes)}, longest_message, [&](Range piece) {
    MPI_Irecv(static_cast<char*>(data) + piece.begin, static_cast<int>(piece.size()), MPI_BYTE, rank, 0, comm_,
              &requests_.emplace_back());
  });
}

void Transfers::wait() {
  const Waiting waiting;
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  requests_.clear();
}

void Transfers::count_sent(std::size_t bytes) { total_bytes_sent += static_cast<Index>(bytes); }

Index Transfers::bytes_sent() { return total_bytes_sent; }

}  // namespace spotwise

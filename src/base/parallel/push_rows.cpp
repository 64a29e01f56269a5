#include "base/parallel/push_rows.hpp"

#include "base/parallel/for_each.hpp"
#include "base/parallel/transport.hpp"

namespace spotwise {
namespace {

template <class Lanes>
KOKKOS_INLINE_FUNCTION void copy_row(const Lanes& lanes, const Real* from, Index width, Real* to) {
  lanes.each(width, [&](Index j) { to[j] = from[j]; });
}

void copy_listed(const Matrix& source, const std::vector<RowMove>& moves, const Matrix& target) {
  copy_rows(source, to_device("spotwise::parallel::moves", moves), target);
}

/// `leaving` has a run of rows for each list of `origins`, and `arriving` gets one for each of `destinations`.
void send_rows(const Communicator& comm, const Matrix& leaving, const Parcels<Index>& origins, const Matrix& arriving,
               const Parcels<Index>& destinations) {
  const Index width = num_columns(leaving);
  Exchange exchange;
  Index sent = 0;
  Index received = 0;
  for (int r = 0; r < comm.size(); ++r) {
    exchange.receives.push_back({r, row_of(arriving, received), std::ssize(destinations[r]) * width});
    exchange.sends.push_back({r, row_of(leaving, sent), std::ssize(origins[r]) * width});
    received += std::ssize(destinations[r]);
    sent += std::ssize(origins[r]);
  }
  comm.transport().start(exchange);
  comm.transport().finish();
}

/// Likewise, through the hosts.
void relay_rows(const Communicator& comm, const Matrix& leaving, const Parcels<Index>& origins,
                const Matrix& arriving) {
  const Table rows = to_host(leaving);
  Parcels<Real> parcels;
  for (auto next = rows.values.begin(); const std::vector<Index>& list : origins) {
    parcels.emplace_back(next, next + std::ssize(list) * rows.columns);
    next += std::ssize(parcels.back());
  }
  const std::vector<Real> arrived = join(comm.exchange(std::move(parcels), Path::relayed));
  device::copy(arriving.data(), arrived.data(), arrived.size() * sizeof(Real));
}

}  // namespace

void copy_rows(const Matrix& source, const Array<RowMove>& moves, const Matrix& target) {
  for_each_row(
      "spotwise::parallel::copy_listed_rows", std::ssize(moves), SPOTWISE_ROW_LAMBDA(lanes, i) {
        copy_row(lanes, row_of(source, moves(i).from), num_columns(source), row_of(target, moves(i).to));
      });
}

void copy_rows(const Matrix& source, const Matrix& target) {
  for_each_row(
      "spotwise::parallel::copy_rows", num_rows(source),
      SPOTWISE_ROW_LAMBDA(lanes, i) { copy_row(lanes, row_of(source, i), num_columns(source), row_of(target, i)); });
}

void push_rows(const Matrix& source, const std::vector<RowMove>& moves, const Layout& layout, const Matrix& target) {
  const Communicator& comm = layout.comm();
  const Range own = layout.own();
  std::vector<RowMove> staying;
  Parcels<Index> origins(comm.size());
  Parcels<Index> destinations(comm.size());
  for (const RowMove& move : moves) {
    if (own.contains(move.to)) {
      staying.push_back({move.from, move.to - own.begin});
    } else {
      const int owner = layout.owner(move.to);
      origins[owner].push_back(move.from);
      destinations[owner].push_back(move.to);
    }
  }
  copy_listed(source, staying, target);
  if (comm.size() == 1) return;

  const Path path = comm.choose_path(destinations);
  destinations = comm.exchange(std::move(destinations), path);
  std::vector<RowMove> packing;
  std::vector<RowMove> unpacking;
  for (int r = 0; r < comm.size(); ++r) {
    for (const Index from : origins[r]) packing.push_back({from, std::ssize(packing)});
    for (const Index to : destinations[r]) unpacking.push_back({std::ssize(unpacking), to - own.begin});
  }
  const Index width = num_columns(source);
  const Matrix leaving = allocate_matrix("spotwise::parallel::leaving", std::ssize(packing), width);
  const Matrix arriving = allocate_matrix("spotwise::parallel::arriving", std::ssize(unpacking), width);
  copy_listed(source, packing, leaving);
  if (path == Path::direct) {
    send_rows(comm, leaving, origins, arriving, destinations);
  } else {
    relay_rows(comm, leaving, origins, arriving);
  }
  copy_listed(arriving, unpacking, target);
}

Matrix deal_rows(const Layout& from, const Matrix& own, Index first, const Layout& to) {
  std::vector<RowMove> moves;
  for (Index row = std::max(first, from.own().begin); row < std::min(first + to.total_rows(), from.own().end); ++row) {
    moves.push_back({row - from.own().begin, row - first});
  }
  Matrix dealt = zero_matrix("spotwise::parallel::dealt", to.own_rows(), num_columns(own));
  push_rows(own, moves, to, dealt);
  return dealt;
}

}  // namespace spotwise

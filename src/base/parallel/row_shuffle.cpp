#include "base/parallel/row_shuffle.hpp"

#include "base/host_tasks.hpp"

namespace spotwise {

RowShuffle::RowShuffle(const Layout& layout, Index columns, Index piece_rows, const Workspace& space)
    : layout_(layout),
      piece_rows_(piece_rows),
      first_piece_(layout.own().begin / piece_rows),
      store_(layout.own_rows(), columns, space),
      places_(layout.own_rows()) {
  for_each_own_piece(layout, piece_rows, [&](Range rows) { pieces_.push_back({rows.begin, {}}); });
}

void RowShuffle::flush(Piece& piece) {
  const Index first = piece.written;
  store_.write({first, piece.written += std::ssize(piece.waiting) / store_.columns()}, piece.waiting.data());
  piece.waiting.clear();
}

template <class Row>
void RowShuffle::keep(Index count, const Row& row) {
  constexpr Index most_waiting = 1 << 14;
  const Range own = layout_.own();
  const Index columns = store_.columns();
  const auto length = static_cast<SmallIndex>(piece_rows_);
  const auto tasks = static_cast<SmallIndex>(host_threads());
  run_host_tasks(tasks, [&](Index task) {
    for (Index i = 0; i < count; ++i) {
      const auto [place, values] = row(i);
      if (place / length % tasks != task || !own.contains(place)) continue;
      Piece& piece = pieces_[place / length - first_piece_];
      if (piece.waiting.empty()) piece.waiting.reserve(most_waiting + columns);
      places_[piece.written + std::ssize(piece.waiting) / columns] = place % length;
      piece.waiting.insert(piece.waiting.end(), values, values + columns);
      if (std::ssize(piece.waiting) >= most_waiting) flush(piece);
    }
  });
}

void RowShuffle::send(const Real* rows, std::span<const SmallIndex> places) {
  const Communicator& comm = layout_.comm();
  const Index columns = store_.columns();
  const Range own = layout_.own();
  Parcels<Real> parcels(comm.size());  // each row follows the bits of its place
  for (Index i = 0; i < std::ssize(places); ++i) {
    if (own.contains(places[i])) continue;
    std::vector<Real>& parcel = parcels[layout_.owner(places[i])];
    parcel.push_back(std::bit_cast<Real>(places[i]));
    parcel.insert(parcel.end(), rows + i * columns, rows + (i + 1) * columns);
  }
  const std::vector<Real> arrived = join(comm.exchange(std::move(parcels)));
  comm.together([&] {
    keep(std::ssize(places), [&](Index i) { return std::pair(places[i], rows + i * columns); });
    keep(std::ssize(arrived) / (columns + 1), [&](Index i) {
      const Real* row = &arrived[i * (columns + 1)];
      return std::pair(std::bit_cast<SmallIndex>(row[0]), row + 1);
    });
  });
}

void RowShuffle::sort(Range rows, Table& piece) {
  reshape(piece, rows.size(), store_.columns());
  if (rows.size() == 0) return;
  const Index first = layout_.own().begin + rows.begin;
  Piece& unsorted = pieces_[first / piece_rows_ - first_piece_];
  flush(unsorted);
  if (unsorted.written != rows.end) throw std::logic_error("a shuffle has not had each row once");
  unsorted.waiting = std::vector<Real>();
  store_.read(rows, arrived_);
  run_host_tasks({0, rows.size()}, 2048, [&](Range part) {
    for (Index i = part.begin; i < part.end; ++i)
      std::ranges::copy(arrived_.row(i), &piece(places_[rows.begin + i] - first % piece_rows_, 0));
  });
}

Table& RowShuffle::take(Range rows, Table& piece) {
  sort(rows, piece);
  store_.release_before(rows.end);
  return piece;
}

RowStore RowShuffle::take_all() && {
  Table piece;
  layout_.comm().together([&] {
    for_each_own_piece(layout_, piece_rows_, [&](Range rows) {
      sort(rows, piece);
      store_.write(rows, piece.values.data());
    });
  });
  places_ = std::vector<std::uint16_t>();
  return std::move(store_);
}

}  // namespace spotwise

#include "app/report/map_squares.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel/layout.hpp"

namespace spotwise {
namespace {

void add_terms(const Index* terms, Range kinds, Index square, MapSquares& squares) {
  Index* sums = &squares.sums(square - squares.first, 0);
  for (Index c = 0; c < squares.sums.columns; ++c)
    sums[c] = kinds.contains(c) ? std::max(sums[c], terms[c]) : sums[c] + terms[c];
}

/// Adds up all ranks' sums, and leaves each with an even run of the squares. Collective.
MapSquares join_ranks(const Communicator& comm, const Channels& channels, MapSquares own) {
  if (comm.size() == 1) return own;
  const Index stride = own.sums.columns;
  const Layout layout(comm, own.grid.rows * own.grid.columns, 1);
  Parcels<Index> parcels(comm.size());  // each square's number, and then its sums
  for (Index i = 0; i < own.sums.rows; ++i) {
    if (own.sums(i, stride - 1) == 0) continue;
    std::vector<Index>& parcel = parcels[layout.owner(own.first + i)];
    parcel.push_back(own.first + i);
    parcel.insert(parcel.end(), own.sums.row(i).begin(), own.sums.row(i).end());
  }
  own.sums = {};
  MapSquares joined{own.grid, layout.own().begin, TableOf<Index>(layout.own_rows(), stride)};
  for (const std::vector<Index>& parcel : comm.exchange(std::move(parcels))) {
    for (std::size_t next = 0; next < parcel.size(); next += 1 + stride)
      add_terms(&parcel[next + 1], channels.kinds(), parcel[next], joined);
  }
  return joined;
}

}  // namespace

MapGrid lay_grid(std::span<const double> box, double pitch, double affordable) {
  const double width = box[0] + box[2] + pitch;
  const double height = box[1] + box[3] + pitch;
  double side = pitch * std::ceil(std::sqrt(width * height / affordable) / pitch);
  while (std::ceil(width / side) * std::ceil(height / side) > 1.2 * affordable) side *= 2;  // a long, thin slice
  return {-box[0] - pitch / 2, -box[1] - pitch / 2, side, static_cast<Index>(std::ceil(width / side - 1e-6)),
          static_cast<Index>(std::ceil(height / side - 1e-6))};
}

void MapSquares::add(Index square, Index input_row, const Channels& channels, const Real* values) {
  constexpr Real units = 0x1p16;
  Index* row = &sums(square - first, 0);
  const Range measures = channels.measures();
  const Range kinds = channels.kinds();
  for (const Range fractions : {Range{0, measures.begin}, Range{measures.end, kinds.begin}}) {
    for (Index c = fractions.begin; c < fractions.end; ++c) row[c] += static_cast<SmallIndex>(units * values[c]);
  }
  for (Index c = measures.begin; c < measures.end; ++c) row[c] += static_cast<Index>(units * values[c]);
  for (Index c = kinds.begin; c < kinds.end; ++c)
    row[c] = std::max(row[c], (input_row + 1) * Channels::most_kinds + static_cast<Index>(values[c]));
  row[kinds.end] += static_cast<Index>(units);
}

Json describe_squares(const Communicator& comm, const Channels& channels, MapSquares own) {
  const MapSquares joined = join_ranks(comm, channels, std::move(own));
  const TableOf<Index>& sums = joined.sums;
  const auto mean = [&](Index square, Index c) {
    if (channels.kinds().contains(c)) return static_cast<double>(sums(square, c) % Channels::most_kinds);
    return static_cast<double>(sums(square, c)) / static_cast<double>(sums(square, sums.columns - 1));
  };
  const auto [left, top, side, columns, rows] = joined.grid;
  return {{"grid", {{"left", left}, {"top", top}, {"side", side}, {"columns", columns}, {"rows", rows}}},
          {"channels", channels.encode(comm, sums.rows, mean)}};
}

}  // namespace spotwise

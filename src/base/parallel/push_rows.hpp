#pragma once
#include <vector>

#include "base/parallel/layout.hpp"
#include "base/views.hpp"

namespace spotwise {

struct RowMove {
  Index from;
  Index to;
};

/// Copies row `from` of `source` to row `to` of `target`, for each move. Not collective.
void copy_rows(const Matrix& source, const Array<RowMove>& moves, const Matrix& target);
/// Copies all rows. The two may be column slices.
void copy_rows(const Matrix& source, const Matrix& target);

/// Copies this rank's row `from` of `source` to the global row `to` of a matrix distributed by `layout`, of which
/// `target` is this rank's part. Collective.
void push_rows(const Matrix& source, const std::vector<RowMove>& moves, const Layout& layout, const Matrix& target);

/// Sends row i of a matrix distributed by `from` to row places[i], in rounds that bound the buffers. Collective.
template <class Place>
void push_all_rows(const Layout& from, const Matrix& rows, const std::vector<Place>& places, const Layout& to,
                   const Matrix& target) {
  for_each_piece({0, from.most_rows()}, 1 << 16, [&](Range round) {
    std::vector<RowMove> moves;
    for (Index i = round.begin; i < std::min(round.end, from.own_rows()); ++i) moves.push_back({i, places[i]});
    push_rows(rows, moves, to, target);
  });
}

/// This rank's part of a matrix distributed by `to`, whose row i is row `first` + i of one distributed by `from`, or
/// zero if that has no such row. Collective.
[[nodiscard]] Matrix deal_rows(const Layout& from, const Matrix& own, Index first, const Layout& to);

}  // namespace spotwise

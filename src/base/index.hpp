#pragma once
#include "spotwise/types.hpp"

namespace spotwise {

constexpr Index divide_up(Index n, Index divisor) { return (n + divisor - 1) / divisor; }
constexpr Index round_up(Index n, Index multiple) { return divide_up(n, multiple) * multiple; }

/// Part `part` of [0, n) cut into `parts` nearly equal runs.
constexpr Range even_part(Index n, Index parts, Index part) { return {n * part / parts, n * (part + 1) / parts}; }

/// Piece `piece` of `range` cut into runs of `length`; the last may be shorter.
constexpr Range fixed_piece(Range range, Index length, Index piece) {
  const Index begin = range.begin + piece * length;
  return {begin, begin + length < range.end ? begin + length : range.end};
}

/// Calls `visit` on each of those pieces, in order.
template <class Visit>
void for_each_piece(Range range, Index length, const Visit& visit) {
  for (Index piece = 0; piece < divide_up(range.size(), length); ++piece) visit(fixed_piece(range, length, piece));
}

}  // namespace spotwise

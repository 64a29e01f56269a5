#pragma once
#include <cmath>

#include "base/index.hpp"

namespace spotwise {

/// Where a spot lies, in the tissue and in the input.
struct Spot {
  Index input_row = 0;
  double x = 0;
  double y = 0;
  SmallIndex slice = 0;
  Real z = 0;  ///< Finite.

  /// A spot without a position is fitted without neighbours. The bound keeps squared distances finite.
  [[nodiscard]] bool placed() const { return std::abs(x) < 1e100 && std::abs(y) < 1e100; }
  void unplace() { x = y = NAN; }
};

/// Two global node numbers. Graphs are undirected, and an edge may be listed twice.
struct Edge {
  Index from;
  Index to;
};

}  // namespace spotwise

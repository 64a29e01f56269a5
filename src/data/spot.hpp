#pragma once
#include "base/index.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// Two global node numbers. Graphs are undirected, and an edge may be listed twice.
struct Edge {
  Edge() = default;
  Edge(Index first, Index second) : from(static_cast<SmallIndex>(first)), to(static_cast<SmallIndex>(second)) {}

  SmallIndex from = 0;
  SmallIndex to = 0;
};

}  // namespace spotwise

#pragma once
#include "base/index.hpp"
#include "spotwise/data.hpp"

namespace spotwise {

/// Two global node numbers. Graphs are undirected, and an edge may be listed twice.
struct Edge {
  Index from;
  Index to;
};

}  // namespace spotwise

#pragma once
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// Which rows a rank swaps with each of its peers. Its copies of other ranks' rows are its ghosts.
struct HaloPlan {
  struct Send {
    int rank;
    std::vector<SmallIndex> rows;  ///< This rank's rows, in the order in which the peer stores them.
  };
  struct Receive {
    int rank;
    Range ghosts;
  };

  std::vector<Send> sends;
  std::vector<Receive> receives;
  Index num_ghosts = 0;
};

}  // namespace spotwise

#pragma once
#include "base/views.hpp"
#include "pipeline/stages.hpp"

namespace spotwise {

/// What is left of the spots once their counts are dropped.
struct Streamed {
  Matrix likelihood;  ///< In input order, like the next two.
  Vector divergences;
  std::vector<Real> totals;
  Matrix messages;  ///< The first GCN layer's, in curve order, and as wide as any layer's.
  Index resumed_spots = 0;
};

/// Takes this rank's input rows a round at a time: reads, solves and encodes them, saves them to the checkpoint, and
/// sends row i's message to node nodes[i] of `curve`. Rounds that the checkpoint has are loaded instead. Collective.
[[nodiscard]] Streamed stream_spots(const Model& model, const TissueSource& source, const Layout& curve,
                                    const std::vector<Index>& nodes, const Checkpoint* checkpoint,
                                    const Progress& progress);

}  // namespace spotwise

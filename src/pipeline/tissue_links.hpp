#pragma once
#include "data/tissue_reader.hpp"
#include "methods/graph/assemble_graph.hpp"
#include "methods/graph/spatial_edges.hpp"
#include "pipeline/learners.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// The spots by slice and along a Hilbert curve, so that a rank's run is a compact patch of tissue. Collective.
[[nodiscard]] Shared<Spot> order_spots(const TissueReader& tissue);

/// The place on the curve of each of this rank's input rows. Collective.
[[nodiscard]] std::vector<Index> find_nodes(const Layout& curve, const std::vector<SmallIndex>& input_rows,
                                            const Layout& input);

/// The other way: the input row of each of this rank's nodes.
[[nodiscard]] std::vector<SmallIndex> input_rows_of(const Shared<Spot>& spots);

struct TissueGraph;

/// A rank's rows of the whole tissue's graph, and what they were made from.
struct TissueLinks {
  SpatialEdgeOptions options;
  std::vector<Index> empty_nodes;  ///< Of this rank's input rows without counts.
  GraphMatrix graph;

  [[nodiscard]] bool serve(const SpatialEdgeOptions& wanted, const std::vector<Index>& empty) const {
    return options == wanted && empty_nodes == empty;
  }
};

/// Those of `nodes` whose total counts are zero.
[[nodiscard]] std::vector<Index> find_empty_nodes(const std::vector<Index>& nodes, const std::vector<Real>& totals);

/// Spots without counts say nothing about their neighbours, so this takes away their positions. Collective.
void unplace_nodes(Shared<Spot>& curve, const std::vector<Index>& nodes);

/// The mean over each spot's neighbours. Collective.
[[nodiscard]] GraphMatrix link_spots(const Shared<Spot>& curve, const SliceFrames& frames,
                                     const SpatialEdgeOptions& options);

/// On the ranks that are not learners, and only if the learners hold no spots: reads the counts, to find the spots
/// without any, and links the rest.
[[nodiscard]] std::optional<TissueLinks> link_ahead(const Learners& learners, TissueReader& tissue,
                                                    const GeneMaps& genes, const Shared<Spot>& curve,
                                                    const SpatialEdgeOptions& options, RunLog& log);

}  // namespace spotwise

#pragma once
#include "data/tissue_reader.hpp"
#include "methods/graph/assemble_graph.hpp"
#include "methods/graph/tiles.hpp"
#include "pipeline/learners.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// The spots by slice and along a Hilbert curve, so that a rank's run is a compact patch of tissue. Collective.
[[nodiscard]] Curve order_spots(const TissueReader& tissue);

/// The place on the curve of each of this rank's input rows. Collective.
[[nodiscard]] std::vector<SmallIndex> find_nodes(const Curve& curve, const Layout& input);

/// The mean over each spot's neighbours. Collective.
[[nodiscard]] GraphMatrix link_spots(const Shared<Spot>& curve, const SliceFrames& frames,
                                     const SpatialEdgeOptions& options);

/// A rank's rows of the whole tissue's graph, and what they were made from.
struct TissueLinks {
  SpatialEdgeOptions options;
  std::vector<SmallIndex> empty_nodes;  ///< Of this rank's input rows that were left out.
  GraphMatrix graph;
};

/// The curve, ready for work on the spots' neighbourhoods. Its functions are collective.
class PlacedCurve {
 public:
  /// Spots without counts say nothing about their neighbours, so those with zero `totals` lose their positions. Links
  /// that were made `ahead` are used if they serve.
  PlacedCurve(Curve curve, std::vector<SmallIndex> nodes, Index num_slices, std::span<const Real> totals,
              std::optional<TissueLinks> ahead = {});

  [[nodiscard]] const Curve& spots() const { return spots_; }
  [[nodiscard]] const std::vector<SmallIndex>& nodes() const { return nodes_; }
  [[nodiscard]] const SliceFrames& frames() const { return frames_; }
  /// On all ranks.
  [[nodiscard]] Index left_out() const { return left_out_; }

  /// A tile's graph, which lasts until the next call. The whole tissue's is made only once.
  [[nodiscard]] const GraphMatrix& link(const Tile& tile, const SpatialEdgeOptions& options);
  /// Of all spots. It links them only if that has not been done with these options.
  [[nodiscard]] Index count_links(const SpatialEdgeOptions& options, Index tile_rows);

 private:
  Curve spots_;
  std::vector<SmallIndex> nodes_;
  SliceFrames frames_;
  Index left_out_ = 0;
  std::optional<TissueLinks> last_;
  bool last_is_whole_ = true;
  Index own_links_ = -1;  ///< Of the cores of all tiles so far, with the last options.
};

/// How far, in pitches, a spot's value can depend on others after so many steps over the graph. Whether two spots are
/// linked depends on the spots around both.
[[nodiscard]] inline double graph_reach(const SpatialEdgeOptions& options, Index steps) {
  return options.longest_pitches * static_cast<double>(steps + 1);
}

/// On the ranks that are not learners, and only if the learners hold no spots: reads the counts, to find the spots
/// without any, and links the rest.
[[nodiscard]] std::optional<TissueLinks> link_ahead(const Learners& learners, TissueReader& tissue,
                                                    const GeneMaps& genes, const Curve& curve,
                                                    const SpatialEdgeOptions& options, RunLog& log);

}  // namespace spotwise

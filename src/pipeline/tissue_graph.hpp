#pragma once
#include "methods/graph/graph_operator.hpp"
#include "pipeline/tissue_links.hpp"

namespace spotwise {

/// The mean over each spot's neighbours, ready to apply in curve order.
struct TissueGraph {
  /// Collective.
  TissueGraph(const Layout& curve, std::vector<SmallIndex> rows, const TissueLinks& links, OperatorKind kind)
      : nodes(curve),
        input_rows(std::move(rows)),
        options(links.options),
        own_empty(std::ssize(links.empty_nodes)),
        own_links(std::ssize(links.graph.columns)),
        mean(curve, links.graph, kind) {}

  Layout nodes;
  std::vector<SmallIndex> input_rows;
  SpatialEdgeOptions options;
  Index own_empty;
  Index own_links;
  GraphOperator mean;
};

}  // namespace spotwise

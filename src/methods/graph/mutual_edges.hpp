#pragma once
#include <vector>

#include "base/parallel/layout.hpp"
#include "base/views.hpp"
#include "data/spot.hpp"

namespace spotwise {

/// Links a pseudo-spot and a real spot if each is among the other's `k` nearest of that kind, by the Euclidean
/// distance between rows of `embedding`; ties go to the lower node. The first `num_pseudo` nodes are the pseudo-spots.
/// Every rank holds a copy of those, and the cost is linear in the real spots. Each edge is listed by one rank.
/// Collective.
[[nodiscard]] std::vector<Edge> mutual_edges(const Layout& nodes, const Matrix& embedding, Index num_pseudo, Index k);

}  // namespace spotwise

#pragma once
#include <vector>

#include "base/parallel/halo_plan.hpp"
#include "base/parallel/layout.hpp"
#include "data/spot.hpp"

namespace spotwise {

enum class Normalisation {
  neighbour_mean,        ///< D⁻¹ A; a node without neighbours gets zero.
  symmetric_with_loops,  ///< D^-½ (A + I) D^-½, as Kipf and Welling's GCN has it.
};

/// A rank's rows of a graph's normalised matrix, with what it takes to apply them.
struct GraphMatrix {
  std::vector<Index> offsets{0};
  /// Column c is the rank's own node c, or ghost c - rows(). A row's entries keep the order of their global numbers, so
  /// that it is summed alike on any number of ranks.
  std::vector<SmallIndex> columns;
  std::vector<SmallIndex> ghosts;  ///< Their global numbers.
  HaloPlan halo;
  std::vector<double> scales;  ///< Of each column's node.
  bool scales_rows = true;
  bool scales_columns = false;

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }

  template <class T>
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> all(columns.size());
    for (Index i = 0; i < rows(); ++i) {
      for (Index e = offsets[i]; e < offsets[i + 1]; ++e)
        all[e] = static_cast<T>((scales_rows ? scales[i] : 1) * (scales_columns ? scales[columns[e]] : 1));
    }
    return all;
  }

  [[nodiscard]] GraphMatrix transposed() const {
    GraphMatrix other = *this;
    std::swap(other.scales_rows, other.scales_columns);
    return other;
  }
};

/// The matrix of an undirected graph. Any rank may list any edge. Collective.
[[nodiscard]] GraphMatrix assemble_graph(const Layout& nodes, std::vector<Edge> edges, Normalisation normalisation);

}  // namespace spotwise

#pragma once
#include <array>
#include <vector>

#include "spotwise/core/host_arrays.hpp"
#include "spotwise/core/random.hpp"
#include "spotwise/simulate/simulate.hpp"

namespace spotwise {

/// A made-up organ, from which cells and spots can be drawn in any order. Types come in related pairs, and their cells
/// vary. The tissue holds other cells than the reference, and reads each gene with its own efficiency.
class Organ {
 public:
  explicit Organ(const SimulationOptions& options);

  /// A bound on the counts in that many cells or spots.
  [[nodiscard]] static Index most_molecules(Index rows, double median);

  /// Appends a reference cell's counts, and returns its type.
  SmallIndex draw_cell(Index cell, SparseRows& counts) const;

  /// Appends a spot's counts, and sets each type's share of its cells.
  void draw_spot(Index spot, Index slice, std::array<double, 2> position, SparseRows& counts, Real* truth) const;

 private:
  /// Running sums of gene shares that end at 1, for one state of one type.
  using State = std::vector<Real>;

  [[nodiscard]] std::vector<Real> type_weights(Index slice, std::array<double, 2> position) const;
  void add_molecules(const std::vector<const State*>& cells, double median, Random& random, SparseRows& counts) const;

  SimulationOptions options_;
  std::vector<std::vector<State>> reference_states_;
  std::vector<std::vector<State>> tissue_states_;
};

}  // namespace spotwise

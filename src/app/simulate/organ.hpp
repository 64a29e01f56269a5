#pragma once
#include <array>
#include <vector>

#include "app/simulate/simulate.hpp"
#include "base/host_arrays.hpp"
#include "base/random.hpp"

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

  struct Effect {
    Index gene;
    Index type;
    double log2_fold;
  };

  [[nodiscard]] const std::vector<Effect>& effects() const { return effects_; }
  [[nodiscard]] bool is_treated(Index slice) const { return options_.study && slice >= options_.slices / 2; }

  /// In a study, makes the spots that follow those of that slice's donor.
  void choose_donor(Index slice);
  /// Types × genes: the spots' cells' mean shares.
  [[nodiscard]] DoubleTable mean_profiles() const;

  /// Appends a spot's counts, and sets each type's share of its cells.
  void draw_spot(Index spot, Index slice, std::array<double, 2> position, SparseRows& counts, Real* truth) const;

 private:
  /// Running sums of gene shares that end at 1, for one state of one type.
  using State = std::vector<Real>;

  void choose_effects();
  [[nodiscard]] std::vector<Real> type_weights(Index slice, std::array<double, 2> position) const;
  void add_molecules(const std::vector<const State*>& cells, double median, Random& random, SparseRows& counts) const;

  SimulationOptions options_;
  std::vector<std::vector<State>> reference_states_;
  std::vector<std::vector<std::vector<Real>>> tissue_profiles_;  ///< Before any donor.
  std::vector<std::vector<State>> tissue_states_;
  std::vector<Effect> effects_;
};

}  // namespace spotwise

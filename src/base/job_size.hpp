#pragma once
#include <algorithm>
#include <cmath>

#include "spotwise/types.hpp"

namespace spotwise {

inline constexpr double real_bytes = sizeof(Real);
inline constexpr double entry_bytes = sizeof(Real) + sizeof(SmallIndex);  ///< Of a sparse matrix.
inline constexpr double spot_bytes = 15;  ///< In a SpotList, at positions that are not round.

/// What is known of a job before it runs. From this, each stage states the bytes that it needs on the busiest rank.
struct JobSize {
  double spots = 0;
  double types = 0;
  double shared_genes = 0;
  double genes = 0;         ///< That are chosen.
  double spot_entries = 0;  ///< The mean of a spot, in the shared genes.
  double cell_entries = 0;  ///< Of all kept reference cells.
  double ranks = 1;
  double learners = 1;
  double own_spots = 0;
  double tile_spots = 0;  ///< Of those, in a tile with its margin.
  double held_bytes = 0;  ///< The most that stays in memory of what is set aside.

  /// Of a rank's spots × types.
  [[nodiscard]] double table_bytes() const { return real_bytes * types * own_spots; }
  /// What stays in memory of so many of those that are set aside.
  [[nodiscard]] double stored_bytes(double tables) const { return std::min(held_bytes, tables * table_bytes()); }
  /// Of a learner's share of so many spots, in the shared genes.
  [[nodiscard]] double sample_bytes(double count) const { return entry_bytes * count * spot_entries / learners; }
  /// Of the entries, as the chosen genes are commoner than most.
  [[nodiscard]] double chosen_share() const { return std::pow(genes / shared_genes, 0.6); }
};

}  // namespace spotwise

#pragma once
#include "base/random.hpp"
#include "base/views.hpp"
#include "methods/dsection/chain.hpp"

namespace spotwise {

/// The genes of one work item. It is part of every result, as it fixes the order of the sums.
inline constexpr Index block_genes = 128;

/// Where entry (t, u ≤ t) of a symmetric matrix lies among its lower triangle's.
KOKKOS_INLINE_FUNCTION Index pair_of(Index t, Index u) { return t * (t + 1) / 2 + u; }

/// A chain and its model, where kernels can reach them. What runs over genes is stored as blocks × rows × block_genes.
/// Padding has no weight.
struct Sweep {
  Index genes;
  Index samples;
  Index types;  ///< Of the group that is being moved.
  Index all_types;
  Index conditions;
  /// Without weights, all samples of a condition share one row of ones, and with it one Gram matrix.
  Index weight_rows;
  Array<Index> condition_starts;
  Array<double> weighted_y;
  Array<double> weights;
  Array<double> weighted_squares;  ///< Σ weight · y² of each gene.
  Array<double> prior_mean;
  Array<double> prior_precision;
  Array<double> concentration;
  double shape;
  double rate;
  bool non_negative;

  Array<double> proportions;
  Array<double> precision;
  Array<double> profiles;       ///< Empty unless keeps_profiles().
  Array<double> weighted_rest;  ///< Weight × what the types outside the group leave of y.
  Array<double> by_type;        ///< The proportions as types × samples.
  Array<double> by_pair;        ///< Their products, as pairs × weight rows.
  /// For each block: Σ λ weight y x as samples × types, then Σ λ weight x xᵀ as weight rows × pairs. Given the totals
  /// of these, the moves on the proportions need no genes.
  Array<double> partials;

  Array<double> shift_sums;
  Array<double> squared_shift_sums;
  Array<double> proportion_sums;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool is_whole() const { return types == all_types; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool keeps_profiles() const { return non_negative || !is_whole(); }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index blocks() const { return divide_up(genes, block_genes); }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index pairs() const { return pair_of(types, 0); }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index partial_size() const { return samples * types + weight_rows * pairs(); }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Range samples_of(Index c) const {
    return {condition_starts(c), condition_starts(c + 1)};
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Range weight_rows_of(Index c) const {
    return weight_rows == conditions ? Range{c, c + 1} : samples_of(c);
  }
};

/// What differs from one sweep to the next, or from one of its groups of types to the next.
struct SweepTurn {
  std::uint64_t seed;
  Index number;
  bool kept;
  double* trace;     ///< Where the new proportions go too, or null.
  Shuffle order;     ///< Of the types, if they are in groups.
  Index first_type;  ///< The group's first place in that order.

  /// The group's t-th type.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index type(const Sweep& s, Index t) const {
    return s.is_whole() ? t : order(first_type + t);
  }
};

/// Draws x and λ, and fills the partials.
void draw_genes(const Sweep& sweep, const SweepTurn& turn);

void move_proportions(const Sweep& sweep, const MoveOptions& options, const SweepTurn& turn);

}  // namespace spotwise

#pragma once
#include "base/views.hpp"
#include "methods/settings_at_scale.hpp"

namespace spotwise {

/// Solves any spot under a Calibration, at a cost that follows the spot's non-zero genes alone. The negative
/// binomial's gene weights, theta / (theta + mean), are taken at the tissue's composition and at the spot's depth to
/// the nearest half octave, so that the sums over all genes can be tabulated.
class SpotSolver {
 public:
  static constexpr Real default_prior_counts = 3;

  /// Each spot is fitted as if it had `prior_counts` more counts at the tissue's composition, which steadies shallow
  /// ones.
  SpotSolver(const Calibration& calibration, Index steps, Real prior_counts = default_prior_counts);
  /// For the model's own spots.
  explicit SpotSolver(const Model& model) : SpotSolver(model.calibration, settings_at_scale(model).solve_steps) {}

  /// Writes each spot's fractions of cells, and how far its counts lie from that fit: Σ w y log(y / mean) / Σ w y. A
  /// spot with no counts gets the tissue's fractions, and NaN.
  void solve(const SparseMatrix& counts, const Matrix& fractions, const Vector& divergences) const;

  struct Solved {
    Matrix fractions;
    Vector divergences;
  };
  [[nodiscard]] Solved solve(const SparseMatrix& counts) const;

 private:
  Matrix basis_;        ///< Genes × padded types.
  Matrix dense_basis_;  ///< The same as types × genes, both padded.
  Matrix weights_;      ///< Depth levels × genes.
  Matrix exposure_;     ///< Depth levels × types: weights · basis.
  Matrix by_type_;      ///< A row for each quantity, and a column for each type.
  Index types_;
  Index steps_;
};

}  // namespace spotwise

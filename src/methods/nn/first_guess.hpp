#pragma once
#include "base/views.hpp"

// The default preset's GCN starts from a first guess at each spot's fractions, the likelihood's, and learns its errors.
namespace spotwise {

/// Fills `features` (spots × (types + 1)) with the guess on the root scale, and the spot's log depth against the
/// `usual_depth`, which says how far to trust it.
void describe_guess(const SparseMatrix& counts, const Matrix& guess, Real usual_depth, const Matrix& features);

/// Multiplies the GCN's `fractions` by the guess, and scales them to sum to 1 again. So its logits are corrections, and
/// the cross-entropy's gradient in them keeps its form.
void correct_guess(const Matrix& guess, const Matrix& fractions);

}  // namespace spotwise

#pragma once
#include "data/cells.hpp"
#include "spotwise/model.hpp"

namespace spotwise {

/// A segmented cell holds some of its neighbours' RNA, and a small one may hold more of that than of its own. The
/// reference's cells show which mixtures go by which name. This is a softmax regression of their types on the roots of
/// their fractions, as fitted at the tissue's `depth` with profiles from other cells. It is all zero past 200 types.
[[nodiscard]] Affine learn_labeller(const Cells& cells, const Calibration& calibration, Real depth, Index solve_steps);

}  // namespace spotwise

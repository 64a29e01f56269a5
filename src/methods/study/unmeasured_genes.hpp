#pragma once
#include "base/host_arrays.hpp"

namespace spotwise {

/// Merging objects fills the genes that one of them lacks with zeros. This finds the genes that have no count at all in
/// some slices, where the other slices' counts make that most unlikely. `counts` is slices × genes.
[[nodiscard]] std::vector<bool> find_unmeasured(const DoubleTable& counts);

}  // namespace spotwise

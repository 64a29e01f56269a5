#pragma once
#include "formats/input.hpp"

namespace spotwise {

/// Several slides in one file lie on the same coordinates. If the input has no column "slice", this sets its
/// `read_slides` from a column such as library_id, or else from what its barcodes have before and after the bases.
/// @throws InputError if its barcodes show that it has several, but not which.
void find_slides(Input& input, RunLog& log);

}  // namespace spotwise

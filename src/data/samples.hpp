#pragma once
#include "spotwise/data.hpp"

namespace spotwise {

/// Gives each condition and donor one spelling.
/// @throws InputError, which names `source`, if only some samples have one, or two differ only in letter case.
void settle_spellings(std::vector<SampleInfo>& samples, const std::string& source);

}  // namespace spotwise

#pragma once
#include "spotwise/data.hpp"

namespace spotwise {

/// Gives each name one spelling.
/// @throws InputError, which names `source`, if two differ only in letter case, which would silently split a group.
void settle_spellings(std::vector<std::string>& names, const std::string& source);

/// Gives each condition and donor one spelling.
/// @throws InputError, which names `source`, if only some samples have one, or two differ only in letter case.
void settle_spellings(std::vector<SampleInfo>& samples, const std::string& source);

}  // namespace spotwise

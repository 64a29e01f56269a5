#pragma once
#include "spotwise/types.hpp"

// Types that the reference lacks are named "unknown 1" and so on.
namespace spotwise {

inline constexpr Index most_unknown_types = 10;

/// The first so many such names that none of `types` has, in any letter case.
[[nodiscard]] std::vector<std::string> name_unknown_types(const std::vector<std::string>& types, Index count);

}  // namespace spotwise

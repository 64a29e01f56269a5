#pragma once
#include "base/host_arrays.hpp"
#include "spotwise/results.hpp"

// The work takes the types in the order in which the reference first has them, so that their names cannot change a
// number. Results list them sorted by bytes.
namespace spotwise {

[[nodiscard]] std::vector<Index> order_by_name(const std::vector<std::string>& types);

/// What describes the results: a copy without the networks' weights for each type, which cannot be applied.
[[nodiscard]] Model with_sorted_types(Model model);

}  // namespace spotwise

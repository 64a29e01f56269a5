#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "spotwise/core/host_arrays.hpp"

namespace spotwise {

/// A CSV table of proportions. Names are as guard_formula() leaves them, so that ours match those of other writers.
struct ProportionTable {
  std::vector<std::string> types;
  std::vector<std::string> spots;
  std::vector<std::string> slices;  ///< For each spot, or empty if there is no such column.
  Table values;                     ///< Empty cells are zero.
};

/// @throws InputError that names the row and column of anything malformed.
[[nodiscard]] ProportionTable read_proportions(const std::filesystem::path& file);

}  // namespace spotwise

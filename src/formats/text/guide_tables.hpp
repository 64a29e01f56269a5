#pragma once
#include "spotwise/jobs.hpp"

namespace spotwise {

/// Each type's genes, as a table that read_markers() takes.
[[nodiscard]] std::string format_markers(const std::map<std::string, std::vector<std::string>>& genes);

}  // namespace spotwise

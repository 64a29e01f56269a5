#pragma once
#include <filesystem>

#include "base/error.hpp"

namespace spotwise {

/// Most inputs are read several times, or in places, which a pipe cannot be. Opening one may also wait for ever.
inline void refuse_pipe(const std::filesystem::path& file) {
  std::error_code unreachable;  // which opening it reports
  if (std::filesystem::is_other(file, unreachable))
    refuse("{} is a pipe or a device, and cannot be read twice; save it as a file first", file.string());
}

}  // namespace spotwise

#pragma once
#include <filesystem>

#include "spotwise/data.hpp"

namespace spotwise {

/// As the DSection manual lays it out. It is read once, so it may be a pipe.
[[nodiscard]] BulkTable read_bulk_table(const std::filesystem::path& file);

}  // namespace spotwise

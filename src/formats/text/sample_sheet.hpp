#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "spotwise/data.hpp"

namespace spotwise {

struct SampleSheet {
  std::vector<std::filesystem::path> paths;
  std::vector<SampleInfo> samples;
};

/// A table with the columns sample and path, and optionally condition, replicate and any others. Paths are
/// relative to it.
/// @throws InputError if a cell is empty, or a name or a path comes twice.
[[nodiscard]] SampleSheet read_sample_sheet(const std::filesystem::path& file);

/// Of any table with a header, by its columns' names.
/// @throws InputError if it has none.
[[nodiscard]] std::vector<std::map<std::string, std::string>> read_sheet_rows(const std::filesystem::path& file);

/// Names each path by its last part, without any extension; or by the whole path, if two would share a name.
[[nodiscard]] SampleSheet name_paths(const std::vector<std::filesystem::path>& paths);

}  // namespace spotwise

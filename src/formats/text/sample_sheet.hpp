#pragma once
#include <filesystem>
#include <string>
#include <vector>

namespace spotwise {

/// One spatial input. A bare path has no condition or replicate.
struct SampleEntry {
  std::filesystem::path path;
  std::string name;
  std::string condition;
  std::string replicate;
};

/// A table with the columns sample and path, and optionally condition and replicate. Paths are relative to it.
/// @throws InputError if a cell is empty, or a name or a path comes twice.
[[nodiscard]] std::vector<SampleEntry> read_sample_sheet(const std::filesystem::path& file);

/// Names each path by its last part, without any extension; or by the whole path, if two would share a name.
[[nodiscard]] std::vector<SampleEntry> name_paths(const std::vector<std::filesystem::path>& paths);

}  // namespace spotwise

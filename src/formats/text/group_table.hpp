#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace spotwise {

/// Each type's group, from a table of the two, with or without a header.
/// @throws InputError if a type has two groups.
[[nodiscard]] std::map<std::string, std::string> read_type_groups(const std::filesystem::path& file,
                                                                  const std::vector<std::string>& types);

}  // namespace spotwise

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

/// The text of such a table. A type without a group is one of its own.
[[nodiscard]] std::string format_type_groups(const std::vector<std::string>& types,
                                             const std::map<std::string, std::string>& groups);

}  // namespace spotwise

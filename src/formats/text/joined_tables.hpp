#pragma once
#include <filesystem>
#include <unordered_map>

#include "spotwise/data.hpp"

// Tables that are joined to a rank's own rows by name. Each rank streams the whole table, and ignores its other rows.
namespace spotwise {

/// Under each name's name_key().
using RowsByName = std::unordered_multimap<std::string, Index>;

[[nodiscard]] RowsByName index_names(const std::vector<std::string>& names);

struct NameColumn {
  std::size_t column = 0;
  Index matches = 0;
};

/// The column of a table that names the input's rows: the first, unless that names few and another, which is no axis,
/// names more. Every rank finds the same.
[[nodiscard]] NameColumn find_name_column(const std::filesystem::path& table, const Dataset& input);

/// @throws InputError that shows a few names from each side.
[[noreturn]] void refuse_unmatched(const std::filesystem::path& table, const Dataset& input);

}  // namespace spotwise

#pragma once
#include <unordered_map>

#include "spotwise/io/input.hpp"

// Tables that are joined to a rank's own rows by name. Each rank streams the whole table, and ignores its other rows.
namespace spotwise {

using RowsByName = std::unordered_multimap<std::string_view, Index>;

/// It refers to `names`.
[[nodiscard]] inline RowsByName index_names(const std::vector<std::string>& names) {
  RowsByName rows(names.size());
  for (Index i = 0; i < std::ssize(names); ++i) rows.emplace(names[i], i);
  return rows;
}

/// @throws InputError that shows a few names from each side.
[[noreturn]] void refuse_unmatched(const std::filesystem::path& table, const Input& input);

}  // namespace spotwise

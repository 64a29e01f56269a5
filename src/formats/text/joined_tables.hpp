#pragma once
#include <filesystem>
#include <optional>
#include <unordered_map>

#include "data/names.hpp"
#include "formats/text/table_reader.hpp"
#include "spotwise/data.hpp"

// Tables that are joined to a rank's own rows by name. Each rank streams the whole table, and ignores its other rows.
namespace spotwise {

/// How a table names an input's rows.
struct NameColumn {
  std::size_t column = 0;
  std::optional<std::size_t> field_of_view{};  ///< CosMx numbers its cells within each of those.
  bool changed_by_r = false;                   ///< On either side, so both are compared as R would write them.
  Index matches = 0;

  [[nodiscard]] std::string name_in(const std::vector<std::string>& row) const {
    return field_of_view ? row[column] + '_' + row[*field_of_view] : row[column];
  }
  [[nodiscard]] std::string key_of(const std::string& name) const {
    return changed_by_r ? r_key(name) : name_key(name);
  }
};

/// CosMx's pair of columns, if the table has them.
[[nodiscard]] std::optional<NameColumn> find_cosmx_names(const TableReader& table);

/// Under each name's key.
using RowsByName = std::unordered_multimap<std::string, Index>;
[[nodiscard]] RowsByName index_names(const std::vector<std::string>& names, const NameColumn& naming = {});

/// The column of a table that names the input's rows: the first, unless that names few and another, which is no axis,
/// names more. Every rank finds the same.
[[nodiscard]] NameColumn find_name_column(const std::filesystem::path& table, const Dataset& input);

/// @throws InputError that shows a few names from each side.
[[noreturn]] void refuse_unmatched(const std::filesystem::path& table, const Dataset& input);

}  // namespace spotwise

#pragma once
#include <cmath>
#include <filesystem>
#include <optional>

#include "data/names.hpp"
#include "formats/text/rows_by_name.hpp"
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

  /// Sets `name`, whose memory then serves row after row.
  void read_name(const std::vector<std::string>& row, std::string& name) const {
    name = row[column];
    if (field_of_view) name.append(1, '_').append(row[*field_of_view]);
  }
  [[nodiscard]] RowsByName::KeyOf key_of() const { return changed_by_r ? r_key : name_key; }
};

/// CosMx's pair of columns, if the table has them.
[[nodiscard]] std::optional<NameColumn> find_cosmx_names(const TableReader& table);

/// For so many rows, before any is joined.
[[nodiscard]] inline Positions nowhere(Index rows) {
  return {std::vector<double>(rows, NAN), std::vector<double>(rows, NAN), {}};
}

/// The column of a table that names the input's rows: the first, unless that names few and another, which is no axis,
/// names more. Every rank finds the same.
[[nodiscard]] NameColumn find_name_column(const std::filesystem::path& table, const Dataset& input);

/// @throws InputError that shows a few names from each side.
[[noreturn]] void refuse_unmatched(const std::filesystem::path& table, const Dataset& input);

}  // namespace spotwise

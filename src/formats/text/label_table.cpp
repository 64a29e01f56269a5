#include "formats/text/label_table.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/parallel/layout.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"
#include "formats/text/joined_tables.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

/// Also counts the rows that it `found`.
Factor join_labels(const Dataset& cells, Range share, const std::filesystem::path& file, const std::string& key,
                   const NameColumn& naming, Index& found) {
  const std::size_t name_column = naming.column;
  TableReader table(file);
  const TableReader::Fields& header = table.header();
  const std::size_t column = table.find(key).value_or(header.size() == 2 ? 1 - name_column : name_column);
  if (column == name_column) {
    refuse("{} has no column '{}' beside the cells' names; it has '{}'. Name one with --cell-type-key", file.string(),
           key, fmt::join(header, "', '"));
  }
  if (!header[0].empty()) table.unread_header();  // it may be a cell's row, and otherwise matches none

  constexpr SmallIndex unset = 0;
  Factor labels{{""}, std::vector<SmallIndex>(share.size(), unset)};
  LevelCoder coder(labels);
  const RowsByName rows(cells.read_names, share, naming.key_of());
  for (std::string name; table.next();) {
    naming.read_name(table.row(), name);
    rows.for_each_row(name, [&](Index cell) {
      ++found;
      const SmallIndex code = coder(table.is_missing(column) ? "" : table.row()[column]);
      SmallIndex& known = labels.codes[cell];
      if (known != unset && name_key(labels.levels[known]) != name_key(labels.levels[code])) {
        refuse("{}: the cell '{}' has the label '{}' already; give each cell a name of its own", table.where(),
               table.row()[name_column], labels.levels[known]);
      }
      known = code;
    });
  }
  return labels;
}

}  // namespace

Labels read_label_table(const Communicator& comm, const Dataset& cells, const std::filesystem::path& table,
                        const std::string& cell_type_key, RunLog& log) {
  Factor own;
  Index found = 0;
  comm.together([&] {
    own = join_labels(cells, Layout(comm, cells.matrix.rows).own(), table, cell_type_key,
                      find_name_column(table, cells), found);
  });
  if (comm.sum(found) == 0) refuse_unmatched(table, cells);
  return share_labels(comm, table.string(), std::move(own), log);
}

CellColumns columns_of_table(const Communicator& comm, const Dataset& cells, const std::filesystem::path& table) {
  CellColumns columns{table.string(), {}, {}};
  NameColumn naming;
  comm.together([&] {
    naming = find_name_column(table, cells);
    columns.names = TableReader(table).header();
  });
  columns.names.erase(columns.names.begin() + static_cast<Index>(naming.column));
  columns.read = [&cells, table, naming, share = Layout(comm, cells.matrix.rows).own()](const std::string& name) {
    Index found = 0;
    return join_labels(cells, share, table, name, naming, found);
  };
  return columns;
}

}  // namespace spotwise

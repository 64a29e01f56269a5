#include "data/labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/parallel/layout.hpp"
#include "data/names.hpp"
#include "formats/text/joined_tables.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

constexpr Index most_types = 1000;
constexpr Index few_cells = 10;

void count_types(const Communicator& comm, Labels& labels) {
  const std::size_t types = labels.own.levels.size();
  std::vector<Index> own(types);
  for (const SmallIndex code : labels.own.codes) ++own[code];
  const std::vector<Index> by_rank = comm.gather_all(own);
  labels.totals.resize(types);
  for (int r = 0; r < comm.size(); ++r) {
    if (r == comm.rank()) labels.on_lower_ranks = labels.totals;
    for (std::size_t k = 0; k < types; ++k) labels.totals[k] += by_rank[r * types + k];
  }
}

/// Also counts the rows that it `found`.
Factor join_labels(const std::vector<std::string>& names, const std::filesystem::path& file, const std::string& key,
                   std::size_t name_column, Index& found) {
  TableReader table(file);
  const TableReader::Fields& header = table.header();
  const std::size_t column = table.find(key).value_or(header.size() == 2 ? 1 - name_column : name_column);
  if (column == name_column) {
    refuse("{} has no column '{}' beside the cells' names; it has '{}'. Name one with --cell-type-key", file.string(),
           key, fmt::join(header, "', '"));
  }
  if (!header[0].empty()) table.unread_header();  // it may be a cell's row, and otherwise matches none

  constexpr SmallIndex unset = 0;
  Factor labels{{""}, std::vector<SmallIndex>(names.size(), unset)};
  LevelCoder coder(labels);
  const RowsByName rows = index_names(names);
  while (table.next()) {
    for (auto [cell, last] = rows.equal_range(name_key(table.row()[name_column])); cell != last; ++cell, ++found) {
      const SmallIndex code = coder(table.is_missing(column) ? "" : table.row()[column]);
      SmallIndex& known = labels.codes[cell->second];
      if (known != unset && name_key(labels.levels[known]) != name_key(labels.levels[code])) {
        refuse("{}: the cell '{}' has the label '{}' already; give each cell a name of its own", table.where(),
               table.row()[name_column], labels.levels[known]);
      }
      known = code;
    }
  }
  return labels;
}

}  // namespace

Index count_labelled(const Input& input, const std::filesystem::path& table) {
  return find_name_column(table, input).matches;
}

Labels read_labels(const Communicator& comm, const Input& input, const std::filesystem::path& table,
                   const std::string& cell_type_key, RunLog& log) {
  const Range share = Layout(comm, input.matrix.rows).own();
  Labels labels;
  labels.source = table.empty() ? fmt::format("{}: '{}'", input.path, cell_type_key) : table.string();
  Index found = 0;
  comm.together([&] {
    if (!table.empty()) {
      labels.own =
          join_labels(input.read_names(share), table, cell_type_key, find_name_column(table, input).column, found);
    } else if (input.obs) {
      labels.own = input.obs().column(cell_type_key, "--cell-type-key").read_factor(share);
    } else {
      refuse("{} holds no cell types; give them with --labels, in a table of each cell's name and type", input.path);
    }
  });
  if (!table.empty() && comm.sum(found) == 0) refuse_unmatched(table, input);
  labels.own = share_levels(comm, labels.own);
  const std::vector<std::string>& names = labels.own.levels;
  const Index types = std::ssize(names) - std::ranges::count(names, "");
  if (types < 2 || types > most_types) {
    refuse(
        "{} has {} different label(s), where at least two and at most {} are needed; name the column of cell types "
        "with --cell-type-key",
        labels.source, types, most_types);
  }
  count_types(comm, labels);
  std::vector<std::string> rare;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (names[k].empty()) {
      log.warn(fmt::format("{} reference cells have no label, and are left out", labels.totals[k]));
    } else if (labels.totals[k] < few_cells) {
      rare.push_back(fmt::format("{} ({})", names[k], labels.totals[k]));
    }
  }
  if (!rare.empty()) {
    log.warn(
        fmt::format("types with under {} reference cells may be underestimated: {}", few_cells, fmt::join(rare, ", ")));
  }
  return labels;
}

}  // namespace spotwise

#include "formats/text/joined_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "base/error.hpp"
#include "base/host_arrays.hpp"
#include "data/names.hpp"
#include "formats/text/position_reader.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {

RowsByName index_names(const std::vector<std::string>& names) {
  RowsByName rows(names.size());
  for (Index i = 0; i < std::ssize(names); ++i) rows.emplace(name_key(names[i]), i);
  return rows;
}

NameColumn find_name_column(const std::filesystem::path& table, const Dataset& input) {
  constexpr Index enough = 1000;
  const RowsByName rows = index_names(input.read_names({0, std::min<Index>(input.matrix.rows, 100'000)}));
  TableReader reader(table);
  const TableReader::Fields& header = reader.header();
  std::vector<Index> columns = indices_of({0, std::ssize(header)});
  std::erase_if(columns, [&](Index j) {
    return names_axis(header[j], 'x') || names_axis(header[j], 'y') || names_axis(header[j], 'z');
  });
  // Distinct ones, as a column of numbered clusters may have the names of a few numbered cells.
  std::vector<std::unordered_set<std::string>> found(header.size());
  while (std::ssize(found[0]) < enough && reader.next()) {
    for (const Index j : columns) {
      if (std::string key = name_key(reader.row()[j]); rows.contains(key)) found[j].insert(std::move(key));
    }
  }
  auto best = std::ranges::max_element(found, {}, [](const auto& names) { return names.size(); });
  if (std::ssize(found[0]) >= std::min(enough, std::ssize(*best) - 1) && !found[0].empty()) best = found.begin();
  return {static_cast<std::size_t>(best - found.begin()), std::ssize(*best)};
}

void refuse_unmatched(const std::filesystem::path& table, const Dataset& input) {
  std::vector<std::string> examples;
  for (TableReader rows(table); examples.size() < 3 && rows.next();) examples.push_back(rows.row()[0]);
  refuse(
      "no name matches: the first column of {} has '{}', and {} has '{}'. They are joined by name, so spell them alike",
      table.string(), fmt::join(examples, "', '"), input.source,
      fmt::join(input.read_names({0, std::min<Index>(3, input.matrix.rows)}), "', '"));
}

}  // namespace spotwise

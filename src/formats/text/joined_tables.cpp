#include "formats/text/joined_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <regex>
#include <unordered_set>

#include "base/error.hpp"
#include "data/axes.hpp"

namespace spotwise {

namespace {

constexpr Index enough = 1000;

NameColumn try_columns(const std::filesystem::path& table, const std::vector<std::string>& names, bool changed_by_r) {
  TableReader reader(table);
  const TableReader::Fields& header = reader.header();
  std::vector<NameColumn> ways;
  for (std::size_t j = 0; j < header.size(); ++j) {
    if (!names_axis(header[j], 'x') && !names_axis(header[j], 'y') && !names_axis(header[j], 'z')) ways.push_back({j});
  }
  if (const auto pair = find_cosmx_names(reader)) ways.push_back(*pair);
  if (ways.empty()) return {};
  for (NameColumn& way : ways) way.changed_by_r = changed_by_r;
  const RowsByName rows([&](Range part) { return std::vector(names.begin() + part.begin, names.begin() + part.end); },
                        {0, std::ssize(names)}, ways[0].key_of());
  // Distinct ones, as a column of numbered clusters may have the names of a few numbered cells.
  std::vector<std::unordered_set<Index>> found(ways.size());
  const bool first_may_name = ways[0].column == 0;
  const bool names_are_words =
      std::ranges::none_of(names, [](const std::string& name) { return std::isfinite(to_number(name)); });
  const auto is_settled = [&] {
    if (first_may_name && std::ssize(found[0]) >= enough / 2) return true;
    // Beside a column of row numbers, there is no need to read to the end.
    return names_are_words && found[0].empty() && std::isfinite(to_number(reader.row()[0])) &&
           std::ranges::any_of(found, [](const auto& some) { return std::ssize(some) >= enough; });
  };
  std::string name;
  for (Index row = 0; (row < enough || !is_settled()) && reader.next(); ++row) {
    for (std::size_t w = 0; w < ways.size(); ++w) {
      ways[w].read_name(reader.row(), name);
      if (const Index match = rows.find(name); match != RowsByName::none) found[w].insert(match);
    }
  }
  for (std::size_t w = 0; w < ways.size(); ++w) ways[w].matches = std::ssize(found[w]);
  const NameColumn best = *std::ranges::max_element(ways, {}, &NameColumn::matches);
  if (best.matches == 0) return {};
  // The row numbers that R and pandas put first may pass for numbered cells.
  static const std::regex id("cell|barcode|spot|entity|^id$", std::regex::icase);
  for (const NameColumn& way : ways) {
    if (header[0].empty() && way.matches == best.matches && std::regex_search(header[way.column].substr(0, 40), id))
      return way;
  }
  return first_may_name && ways[0].matches >= std::clamp<Index>(best.matches - 1, 1, enough / 2) ? ways[0] : best;
}

/// Rows that one side numbers from 0 and the other from 1 would all be joined to their neighbours.
void refuse_shifted_numbers(const std::filesystem::path& table, std::size_t column, const Dataset& input) {
  const Index rows = input.matrix.rows;
  const std::string first = input.read_names({0, 1})[0];
  const bool from_zero = first == "0";
  if ((!from_zero && first != "1") ||
      input.read_names({rows - 1, rows})[0] != std::to_string(rows - (from_zero ? 1 : 0)))
    return;
  const std::string own = from_zero ? "0" : std::to_string(rows);
  const std::string beyond = from_zero ? std::to_string(rows) : "0";
  bool shifted = false;
  for (TableReader reader(table); reader.next();) {
    if (reader.header()[column] == own || reader.row()[column] == own) return;
    shifted = shifted || reader.row()[column] == beyond;
  }
  if (shifted) {
    refuse("{} numbers its rows from {}, and {} from {}; name them alike", input.source, first, table.string(),
           from_zero ? 1 : 0);
  }
}

}  // namespace

std::optional<NameColumn> find_cosmx_names(const TableReader& table) {
  const auto place_of = [&](const char* name) {
    return static_cast<std::size_t>(std::ranges::find(table.header(), name) - table.header().begin());
  };
  const NameColumn pair{place_of("cell_ID"), place_of("fov")};
  return std::max(pair.column, *pair.field_of_view) < table.header().size() ? std::optional(pair) : std::nullopt;
}

NameColumn find_name_column(const std::filesystem::path& table, const Dataset& input) {
  const std::vector<std::string> names = input.read_names({0, std::min<Index>(input.matrix.rows, 100'000)});
  const NameColumn plain = try_columns(table, names, false);
  if (plain.matches > 0 && !plain.field_of_view) refuse_shifted_numbers(table, plain.column, input);
  // R changes only some names, so a few matches prove nothing. But its spelling must not merge any two.
  std::unordered_set<std::string> plain_keys;
  std::unordered_set<std::string> r_keys;
  for (const std::string& name : names) {
    plain_keys.insert(name_key(name));
    r_keys.insert(r_key(name));
  }
  if (r_keys.size() < plain_keys.size()) return plain;
  const NameColumn changed = try_columns(table, names, true);
  return changed.matches > plain.matches ? changed : plain;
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

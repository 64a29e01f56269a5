#include "formats/text/group_table.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "data/names.hpp"
#include "formats/text/csv.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {

std::map<std::string, std::string> read_type_groups(const std::filesystem::path& file,
                                                    const std::vector<std::string>& types) {
  std::set<std::string> known;
  for (const std::string& type : types) known.insert(name_key(type));
  const auto is_type = [&](const std::string& field) { return known.contains(name_key(without_guard(field))); };
  TableReader table(file, {.named_columns = true});
  const TableReader::Fields header = table.header();
  if (std::ranges::any_of(header, is_type)) table.unread_header();
  std::vector<TableReader::Fields> rows;
  std::vector<std::set<std::string>> found(header.size());
  while (table.next()) {
    rows.push_back(table.row());
    for (std::size_t j = 0; j < header.size(); ++j) {
      if (is_type(table.row()[j])) found[j].insert(table.row()[j]);
    }
  }
  const std::size_t of_type = std::ranges::max_element(found, {}, &std::set<std::string>::size) - found.begin();
  std::vector<std::size_t> others;
  for (std::size_t j = 0; j < header.size(); ++j) {
    if (j != of_type && (j > 0 || !header[0].empty())) others.push_back(j);  // past the row numbers of R and pandas
  }
  if (const auto named = table.find("group"); named && *named != of_type) others = {*named};
  if (others.size() != 1 || rows.empty())
    refuse("{} needs a column of types and one of their groups; if it has more, name that one 'group'", file.string());

  std::map<std::string, std::string> groups;
  for (const TableReader::Fields& row : rows) {
    const std::string group = row[others[0]] == "NA" ? "" : without_guard(row[others[0]]);
    const std::string& first = groups.try_emplace(name_key(without_guard(row[of_type])), group).first->second;
    if (name_key(first) != name_key(group))
      refuse("{} puts '{}' in both '{}' and '{}'", file.string(), row[of_type], first, group);
  }
  return groups;
}

std::string format_type_groups(const std::vector<std::string>& types,
                               const std::map<std::string, std::string>& groups) {
  std::string text = "type,group\n";
  for (const std::string& type : types)
    text += fmt::format("{},{}\n", csv_field(type), csv_field(groups.contains(type) ? groups.at(type) : type));
  return text;
}

}  // namespace spotwise

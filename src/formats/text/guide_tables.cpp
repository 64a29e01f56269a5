#include "formats/text/guide_tables.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/host_arrays.hpp"
#include "formats/text/csv.hpp"
#include "formats/text/line_reader.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

/// Each line has a type, a description and then its genes, between tabs.
Markers read_gmt(const std::filesystem::path& file) {
  Markers markers{file.string(), {}};
  LineReader lines(file);
  for (std::string_view line; lines.next(line);) {
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    std::vector<std::string> fields;
    for (const auto field : std::views::split(line, '\t')) fields.emplace_back(field.begin(), field.end());
    if (fields.size() < 3) refuse("{} needs a type, a description and genes, with tabs between them", lines.where());
    for (const std::string& gene : std::span(fields).subspan(2)) markers.pairs.emplace_back(fields[0], gene);
  }
  return markers;
}

}  // namespace

Profiles read_profiles(const std::filesystem::path& file) {
  TableReader table(file);
  std::vector<std::size_t> names{0};
  std::vector<std::size_t> numbers;
  for (std::size_t j = 1; j < table.header().size(); ++j) (table.holds_text(j) ? names : numbers).push_back(j);
  if (names.size() > 1 && !table.header()[0].empty() && !table.holds_text(0)) {  // the genes' column is not the first
    names.erase(names.begin());
    numbers.insert(numbers.begin(), 0);
  }
  Profiles profiles{{file.string(), std::vector<std::vector<std::string>>(names.size())},
                    transformed(numbers, [&](std::size_t j) { return without_guard(table.header()[j]); }),
                    DoubleTable(0, std::ssize(numbers))};
  for (; table.next(); ++profiles.means.rows) {
    for (std::size_t n = 0; n < names.size(); ++n)
      profiles.genes.lists[n].push_back(without_guard(table.row()[names[n]]));
    for (const std::size_t j : numbers) profiles.means.values.push_back(table.is_missing(j) ? NAN : table.number(j));
  }
  return profiles;
}

Markers read_markers(const std::filesystem::path& file) {
  if (const std::string name = lower_case(file.filename()); name.ends_with(".gmt") || name.ends_with(".gmt.gz"))
    return read_gmt(file);
  TableReader table(file, {.named_columns = true});
  const std::optional<std::size_t> type = table.find("cell_type");
  const std::optional<std::size_t> gene = table.find("gene");
  if (!type || !gene)
    refuse("{} needs the columns 'cell_type' and 'gene', with a row for each marker; or give a file that ends in .gmt",
           file.string());
  Markers markers{file.string(), {}};
  while (table.next()) {
    if (!table.is_missing(*gene))
      markers.pairs.emplace_back(without_guard(table.row()[*type]), without_guard(table.row()[*gene]));
  }
  return markers;
}

std::string format_markers(const std::map<std::string, std::vector<std::string>>& genes) {
  std::string text = "cell_type,gene\n";
  for (const auto& [type, of_type] : genes) {
    for (const std::string& gene : of_type) text += fmt::format("{},{}\n", csv_field(type), csv_field(gene));
  }
  return text;
}

}  // namespace spotwise

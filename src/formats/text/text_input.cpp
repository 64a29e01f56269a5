#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "formats/imaging/controls.hpp"
#include "formats/readers.hpp"
#include "formats/row_sorter.hpp"
#include "formats/text/joined_tables.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

/// CosMx and MERSCOPE write cells as rows. Any other table has its names in its first column, if it has any.
struct TableLayout {
  const char* format = "table";
  NameColumn naming;
  bool named = true;
  std::vector<std::size_t> counts;
  std::vector<std::size_t> texts;  ///< Further columns that may name the rows, as symbols do beside ids.

  TableLayout(const std::filesystem::path& file, const TableReader& table) {
    std::size_t first_count = 1;
    const auto names =
        static_cast<std::size_t>(std::ranges::find_if_not(table.header(), is_cosmx_name) - table.header().begin());
    if (const auto pair = find_cosmx_names(table); pair && std::max(pair->column, *pair->field_of_view) < names) {
      format = "CosMx";
      naming = *pair;
      first_count = names;
    } else if (file.filename().string().find("cell_by_gene") != std::string::npos) {
      format = "MERSCOPE";
    }
    for (std::size_t j = first_count; j < table.header().size(); ++j)
      (table.holds_text(j) ? texts : counts).push_back(j);
  }

  [[nodiscard]] bool is_instruments() const { return std::string_view(format) != "table"; }
  /// CosMx gives each field's stray transcripts the number 0.
  [[nodiscard]] bool is_background(const TableReader::Fields& row) const {
    return naming.field_of_view && row[naming.column] == "0";
  }

 private:
  static bool is_cosmx_name(const std::string& column) {
    static const std::set<std::string> names{"fov", "cell_ID", "cell",      "cell_id",
                                             "",    "X",       "Unnamed: 0"};  // and row numbers
    return names.contains(column);
  }
};

void leave_out_controls(const std::string& source, Names& genes, RunLog& log) {
  Index controls = 0;
  for (std::string& gene : genes) {
    if (!names_control(gene)) continue;
    gene.clear();
    ++controls;
  }
  if (controls > 0) log.record(fmt::format("{}: {} control probes are left out", source, controls));
}

/// Calls `visit(row, column, value)` on the values that are not zero. Returns the rows' names, and then each column of
/// text.
template <class Visit>
std::vector<Names> read_values(const std::filesystem::path& file, const TableLayout& layout, const Visit& visit) {
  std::vector<Names> sides(1 + layout.texts.size());
  Names& names = sides[0];
  for (TableReader table(file); table.next();) {
    if (layout.is_background(table.row())) continue;
    const Index row = std::ssize(names);
    names.push_back(layout.named ? "" : std::to_string(row));
    if (layout.named) layout.naming.read_name(table.row(), names.back());
    for (std::size_t n = 0; n < layout.texts.size(); ++n)
      sides[1 + n].push_back(table.is_missing(layout.texts[n]) ? "" : table.row()[layout.texts[n]]);
    for (Index column = 0; const std::size_t j : layout.counts) {
      const double value = table.number(j);
      if (value < 0 || value > 1e12) {
        refuse("{} ('{:.40}'), column {}: {} is {}; give raw counts", table.where(), names.back(), j + 1, value,
               value < 0 ? "negative" : "too large");
      }
      if (value != 0) visit(row, column, static_cast<Real>(value));
      ++column;
    }
  }
  return sides;
}

/// Numbered cells or genes hardly repeat, and counts do.
bool are_counts(const Names& values) {
  if (!std::ranges::all_of(values, TableReader::is_number)) return false;
  const std::set<std::string_view> distinct(values.begin(), values.end());
  return 10 * distinct.size() < 9 * values.size();
}

}  // namespace

std::vector<Input> open_text_matrix(const std::filesystem::path& file, const InputOptions& options, RunLog& log) {
  const TableReader table(file);
  TableLayout layout(file, table);
  if (layout.counts.empty()) {
    refuse("{} is not h5ad, 10x h5 or MTX, nor a table of counts with names along its top and its left", file.string());
  }
  double entries = 0;
  std::vector<Real> first_values;
  const auto survey = [&] {
    entries = 0;
    first_values.clear();
    return read_values(file, layout, [&](Index /*row*/, Index /*column*/, Real value) {
      if (++entries <= 1 << 20) first_values.push_back(value);
    });
  };
  std::vector<Names> sides = survey();
  if (!layout.is_instruments() && !table.header()[0].empty() && are_counts(sides[0])) {
    layout.counts.insert(layout.counts.begin(), 0);
    layout.named = !layout.texts.empty();
    if (layout.named) layout.naming.column = layout.texts[0];
    sides = survey();
    log.record(fmt::format("{}: its first column holds counts, so {}", file.string(),
                           layout.named ? "its first of text names the rows" : "its rows are numbered from 0"));
  }
  for (const std::size_t j : layout.texts)
    log.record(fmt::format("{}: the column '{}' holds text, and no counts", file.string(), table.header()[j]));
  const auto side = std::make_shared<const Names>(sides[0]);
  sides.erase(std::remove_if(sides.begin() + 1, sides.end(), std::not_fn(are_names)), sides.end());
  const auto header = std::make_shared<Names>();
  for (const std::size_t j : layout.counts) header->push_back(table.header()[j]);

  std::vector<Input> readings;
  for (const bool genes_as_rows : {true, false}) {
    if (genes_as_rows && (layout.is_instruments() || !layout.named)) continue;
    const std::shared_ptr<const Names> names = genes_as_rows ? header : side;
    const auto sort_entries = [=](Range /*share*/, RowSorter& sorter) {
      read_values(file, layout, [&](Index row, Index column, Real value) {
        sorter.add(genes_as_rows ? column : row, static_cast<SmallIndex>(genes_as_rows ? row : column), value);
      });
    };
    Input& input = readings.emplace_back();
    input.format = layout.format;
    input.segmented = layout.is_instruments();
    input.genes.lists = genes_as_rows ? sides : std::vector<Names>{*header};
    if (layout.is_instruments()) leave_out_controls(file.string(), input.genes.lists[0], log);
    input.matrix = {file.string(),
                    genes_as_rows ? "genes as rows" : "genes as columns",
                    std::ssize(*names),
                    std::ssize(input.genes.lists[0]),
                    entries,
                    sorted_readers(options.spill, sort_entries)};
    check_shape(input.matrix);
    survey_values(input.matrix, first_values);
    input.read_names = [=](Range rows) { return Names(names->begin() + rows.begin, names->begin() + rows.end); };
  }
  return readings;
}

}  // namespace spotwise

#include "base/error.hpp"
#include "formats/readers.hpp"
#include "formats/row_sorter.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

/// Calls `visit(row, column, value)` on the values that are not zero, and returns the rows' names.
template <class Visit>
Names read_values(TableReader& table, const Visit& visit) {
  Names names;
  for (Index row = 0; table.next(); ++row) {
    names.push_back(table.row()[0]);
    for (std::size_t j = 1; j < table.row().size(); ++j) {
      const double value = table.number(j);
      if (value < 0 || value > 1e12) {
        refuse("{} ('{:.40}'), column {}: {} is {}; give raw counts", table.where(), names.back(), j + 1, value,
               value < 0 ? "negative" : "too large");
      }
      if (value != 0) visit(row, static_cast<Index>(j) - 1, static_cast<Real>(value));
    }
  }
  return names;
}

}  // namespace

std::vector<Input> open_text_matrix(const std::filesystem::path& file, const InputOptions& options) {
  TableReader table(file);
  const auto header = std::make_shared<const Names>(table.header().begin() + 1, table.header().end());
  if (header->empty()) {
    refuse("{} is not h5ad, 10x h5 or MTX, nor a table of counts with names along its top and its left", file.string());
  }
  double entries = 0;
  std::vector<Real> first_values;
  const auto side = std::make_shared<const Names>(read_values(table, [&](Index /*row*/, Index /*column*/, Real value) {
    if (++entries <= 1 << 20) first_values.push_back(value);
  }));

  std::vector<Input> readings;
  for (const bool genes_as_rows : {true, false}) {
    const auto names = genes_as_rows ? header : side;
    const auto sort_share = [=, spill = options.spill](Range share, Index count) {
      TableReader again(file);
      std::vector sorters{RowSorter(share, spill)};
      read_values(again, [&](Index row, Index column, Real value) {
        sorters[0].add(genes_as_rows ? column : row, static_cast<SmallIndex>(genes_as_rows ? row : column), value);
      });
      return RowSorter::readers(std::move(sorters), count);
    };
    Input& input = readings.emplace_back();
    input.format = "table";
    input.genes.lists = {genes_as_rows ? *side : *header};
    input.matrix = {file.string(),
                    genes_as_rows ? "genes as rows" : "genes as columns",
                    std::ssize(*names),
                    std::ssize(input.genes.lists[0]),
                    entries,
                    sort_share};
    check_shape(input.matrix);
    survey_values(input.matrix, first_values);
    input.read_names = [=](Range rows) { return Names(names->begin() + rows.begin, names->begin() + rows.end); };
  }
  return readings;
}

}  // namespace spotwise

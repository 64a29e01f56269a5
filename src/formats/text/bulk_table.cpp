#include "formats/text/bulk_table.hpp"

#include <algorithm>

#include "formats/text/csv.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {

BulkTable read_bulk_table(const std::filesystem::path& file) {
  TableReader reader(file, {.comments = true, .read_once = true});
  const TableReader::Fields& header = reader.header();
  BulkTable table{file.string(), {}, {}, DoubleTable(0, std::ssize(header) - 1)};
  std::transform(header.begin() + 1, header.end(), std::back_inserter(table.conditions), without_guard);
  for (; reader.next(); ++table.values.rows) {
    table.names.push_back(without_guard(reader.row()[0]));
    table.places.push_back(reader.where());
    for (std::size_t j = 1; j < header.size(); ++j) table.values.values.push_back(reader.number(j));
  }
  return table;
}

}  // namespace spotwise

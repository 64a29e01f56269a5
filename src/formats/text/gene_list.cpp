#include "formats/text/gene_list.hpp"

#include "base/error.hpp"
#include "formats/text/table_reader.hpp"

namespace spotwise {

std::vector<std::string> read_gene_lists(const std::vector<std::string>& entries) {
  std::vector<std::string> genes;
  for (const std::string& entry : entries) {
    if (std::error_code absent; std::filesystem::exists(entry, absent) && !std::filesystem::is_directory(entry)) {
      for (TableReader table(entry, {.header = false}); table.next();)
        genes.insert(genes.end(), table.row().begin(), table.row().end());
    } else if (entry.ends_with(".txt") || entry.ends_with(".csv") || entry.ends_with(".tsv")) {
      refuse("--exclude-genes: there is no file {}", entry);
    } else {
      genes.push_back(entry);
    }
  }
  return genes;
}

}  // namespace spotwise

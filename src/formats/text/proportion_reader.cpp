#include "formats/text/proportion_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "data/names.hpp"
#include "formats/text/csv.hpp"

namespace spotwise {

std::string table_key(const std::string& name) { return name_key(without_guard(name)); }

ProportionReader::ProportionReader(const std::filesystem::path& file, TableOptions options) : table_(file, options) {
  // In our own tables it comes second, and a type may have that name too.
  slice_column_ = table_.header().size() > 1 && table_.header()[1] == "slice" ? 1 : table_.find("slice").value_or(0);
  for (std::size_t j = 1; j < table_.header().size(); ++j) {
    if (j == slice_column_) continue;
    const std::string type = table_key(table_.header()[j]);
    if (std::ranges::count(types_, type) > 0) refuse("{} has two columns named '{}'", file.string(), type);
    types_.push_back(type);
  }
  if (types_.empty()) refuse("{} must start with a header that names the spot column and the types", file.string());
}

bool ProportionReader::next() {
  if (!table_.next()) return false;
  values_.clear();
  for (std::size_t j = 1; j < table_.header().size(); ++j) {
    if (j == slice_column_) continue;
    const double value = table_.is_missing(j) ? 0 : table_.number(j);
    if (value < 0 || value > 1e30) refuse("{}: {} is not a proportion", table_.where(), value);
    values_.push_back(static_cast<Real>(value));
  }
  return true;
}

std::string ProportionReader::spot() const { return table_key(table_.row()[0]); }
std::string ProportionReader::slice() const { return table_key(table_.row()[slice_column_]); }

}  // namespace spotwise

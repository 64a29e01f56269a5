#include "proportion_table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "spotwise/core/error.hpp"
#include "spotwise/io/csv.hpp"

namespace spotwise {

ProportionTable read_proportions(const std::filesystem::path& file) {
  ProportionTable table;
  std::vector<std::string> header;
  std::size_t slice_column = 0;
  read_csv(file, [&](const std::vector<std::string>& fields) {
    if (header.empty()) {
      header = fields;
      slice_column = std::find(header.begin() + 1, header.end(), "slice") - header.begin();
      for (std::size_t j = 1; j < header.size(); ++j) {
        if (j == slice_column) continue;
        const std::string type = guard_formula(header[j]);
        if (std::ranges::count(table.types, type) > 0) refuse("{} has two columns named '{}'", file.string(), type);
        table.types.push_back(type);
      }
      if (table.types.empty()) {
        refuse("{} must be comma-separated, and start with a header that names the spot column and the types",
               file.string());
      }
      return;
    }
    if (fields.size() != header.size()) {
      refuse("{}: the row of '{}' has {} fields, and the header {}", file.string(), fields[0], fields.size(),
             header.size());
    }
    table.spots.push_back(guard_formula(fields[0]));
    for (std::size_t j = 1; j < fields.size(); ++j) {
      const std::string& text = fields[j];
      if (j == slice_column) {
        table.slices.push_back(guard_formula(text));
        continue;
      }
      double value = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (!text.empty() &&
          (error != std::errc() || *end != '\0' || value < 0 || !std::isfinite(static_cast<Real>(value)))) {
        refuse("{}: '{}' in row '{}', column '{}' is not a proportion", file.string(), text, fields[0], header[j]);
      }
      table.values.values.push_back(static_cast<Real>(value));
    }
  });
  if (table.spots.empty()) refuse("{} has no rows of proportions", file.string());
  table.values.rows = std::ssize(table.spots);
  table.values.columns = std::ssize(table.types);
  return table;
}

}  // namespace spotwise

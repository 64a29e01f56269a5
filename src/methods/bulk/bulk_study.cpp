#include "methods/bulk/bulk_study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "data/names.hpp"
#include "formats/text/csv.hpp"
#include "formats/text/table_reader.hpp"
#include "methods/bulk/least_squares.hpp"

namespace spotwise {
namespace {

constexpr Index most_types = 200;
constexpr double largest_value = 1e100;  // its square must be finite

struct NamedRows {
  std::string file;
  std::vector<std::string> header;
  std::vector<std::string> names;
  DoubleTable values;
};

NamedRows read_rows(const std::filesystem::path& file, double lowest) {
  TableReader table(file, {.comments = true, .read_once = true});
  NamedRows rows{file.string(),
                 {table.header().begin() + 1, table.header().end()},
                 {},
                 DoubleTable(0, std::ssize(table.header()) - 1)};
  std::ranges::transform(rows.header, rows.header.begin(), without_guard);
  merge_spellings(rows.header);
  if (const auto blank = std::ranges::find(rows.header, ""); blank != rows.header.end()) {
    refuse("{}: sample {} has no condition in the header", rows.file, blank - rows.header.begin() + 1);
  }
  for (; table.next(); ++rows.values.rows) {
    if (table.row()[0].empty()) refuse("{} has no name in its first column", table.where());
    rows.names.push_back(without_guard(table.row()[0]));
    for (std::size_t j = 1; j < table.header().size(); ++j) {
      const double value = rows.values.values.emplace_back(table.number(j));
      if (value < lowest || value > largest_value) {
        refuse("{} ('{}'), column {}: {} is {}", table.where(), rows.names.back(), j + 1, value,
               std::abs(value) > largest_value ? "too large" : "negative, and no proportion");
      }
    }
  }
  if (rows.names.empty() || rows.header.empty())
    refuse("{} needs a header of conditions, and named rows of numbers", rows.file);
  return rows;
}

void check_headers(const NamedRows& expression, const NamedRows& prior) {
  if (expression.header.size() != prior.header.size()) {
    refuse("the headers disagree: {} has {} samples, and {} has {}", expression.file, expression.header.size(),
           prior.file, prior.header.size());
  }
  const auto [one, other] = std::ranges::mismatch(expression.header, prior.header, {}, caseless_key, caseless_key);
  if (one != expression.header.end()) {
    refuse(
        "the headers disagree at sample {}: {} has '{}', and {} has '{}'. Both must list the samples' conditions in "
        "one order",
        one - expression.header.begin() + 1, expression.file, *one, prior.file, *other);
  }
}

void group_samples(const NamedRows& expression, BulkStudy& study) {
  for (const std::string& condition : expression.header) {
    const auto known = std::ranges::find(study.conditions, caseless_key(condition), caseless_key);
    if (known == study.conditions.end()) {
      study.conditions.push_back(condition);
    } else if (*known != condition) {
      refuse("{}: the conditions '{}' and '{}' differ only in letter case; spell them alike or apart", expression.file,
             *known, condition);
    }
  }
  study.condition_starts = {0};
  for (const std::string& condition : study.conditions) {
    for (Index j = 0; j < std::ssize(expression.header); ++j) {
      if (expression.header[j] == condition) study.input_columns.push_back(j);
    }
    study.condition_starts.push_back(std::ssize(study.input_columns));
  }
}

void check_design(const BulkStudy& study, const std::string& file) {
  const Index types = std::ssize(study.types);
  const Index needed = types * std::ssize(study.conditions) + 1;
  if (study.prior.rows < needed) {
    refuse(
        "too few samples: {} types under {} condition(s) need at least {}, and {} has {}. Its header must give each "
        "sample's condition, not its name",
        types, study.conditions.size(), needed, file, study.prior.rows);
  }
  for (Index c = 0; c < std::ssize(study.conditions); ++c) {
    const Range samples = study.samples_of(c);
    if (samples.size() < types) {
      refuse("too few samples: {} types need at least {} under each condition, and {} has {} under '{}'", types, types,
             file, samples.size(), study.conditions[c]);
    }
    if (const Index type = find_dependent_type(study.prior, indices_of(samples)); type >= 0) {
      refuse(
          "{}: the proportions under '{}' lack full rank, as those of '{}' are zero or follow from the other types'. "
          "Merge "
          "or drop types, or add samples of other compositions",
          file, study.conditions[c], study.types[type]);
    }
  }
}

}  // namespace

BulkStudy read_bulk_study(const std::filesystem::path& expression, const std::filesystem::path& proportions) {
  const NamedRows prior = read_rows(proportions, 0);
  const NamedRows measured = read_rows(expression, -largest_value);
  check_headers(measured, prior);
  BulkStudy study;
  study.genes = measured.names;
  study.types = prior.names;
  if (prior.values.rows < 2 || prior.values.rows > most_types) {
    refuse("{} has {} row(s), and needs one for each of 2 to {} cell types", prior.file, prior.values.rows, most_types);
  }
  for (const std::string& type : study.types) {
    if (std::ranges::count(study.types, name_key(type), name_key) > 1)
      refuse("{} has two rows for '{}'", prior.file, type);
  }
  group_samples(measured, study);

  study.prior = DoubleTable(prior.values.columns, prior.values.rows);
  for (Index j = 0; j < study.prior.rows; ++j) {
    double total = 0;
    for (Index t = 0; t < study.prior.columns; ++t) total += prior.values(t, study.input_columns[j]);
    if (total == 0) refuse("{}: the proportions of sample {} are all zero", prior.file, study.input_columns[j] + 1);
    for (Index t = 0; t < study.prior.columns; ++t) study.prior(j, t) = prior.values(t, study.input_columns[j]) / total;
  }
  check_design(study, prior.file);
  study.prior = floor_proportions(study.prior);

  for (SmallIndex g = 0; g < measured.values.rows; ++g) {
    const auto values = measured.values.row(g);
    study.first_values.push_back(values[0]);
    if (std::ranges::count(values, values[0]) < std::ssize(values)) study.varying.push_back(g);
  }
  if (study.varying.empty()) refuse("no gene of {} differs between the samples", measured.file);
  study.y = DoubleTable(study.prior.rows, std::ssize(study.varying));
  for (Index j = 0; j < study.y.rows; ++j) {
    for (Index g = 0; g < study.y.columns; ++g)
      study.y(j, g) = measured.values(study.varying[g], study.input_columns[j]);
  }
  return study;
}

}  // namespace spotwise

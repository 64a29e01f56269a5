#include "methods/bulk/bulk_study.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"
#include "methods/bulk/least_squares.hpp"
#include "methods/study/sheet_design.hpp"

namespace spotwise {
namespace {

constexpr Index most_types = 200;
constexpr double largest_value = 1e100;  // its square must be finite

void check_table(const BulkTable& table, double lowest) {
  if (table.names.empty() || table.conditions.empty())
    refuse("{} needs a header of conditions, and named rows of numbers", table.source);
  if (table.values.rows != std::ssize(table.names) || table.values.columns != std::ssize(table.conditions))
    refuse("{} needs a name for each row, and a condition for each column", table.source);
  if (const auto blank = std::ranges::find(table.conditions, "", name_key); blank != table.conditions.end())
    refuse("{}: sample {} has no condition in the header", table.source, blank - table.conditions.begin() + 1);
  for (Index i = 0; i < table.values.rows; ++i) {
    const auto place = [&] {
      return table.places.empty() ? fmt::format("{}, row {}", table.source, i + 1) : table.places[i];
    };
    if (table.names[i].empty()) refuse("{} has no name in its first column", place());
    for (Index j = 0; j < table.values.columns; ++j) {
      const double value = table.values(i, j);
      if (value >= lowest && value <= largest_value) continue;
      refuse("{} ('{}'), column {}: {} is {}", place(), table.names[i], j + 2, value,
             !std::isfinite(value)             ? "not a finite number"
             : std::abs(value) > largest_value ? "too large"
                                               : "negative, and no proportion");
    }
  }
}

void check_headers(const BulkTable& expression, const BulkTable& prior) {
  if (expression.conditions.size() != prior.conditions.size()) {
    refuse("the headers disagree: {} has {} samples, and {} has {}", expression.source, expression.conditions.size(),
           prior.source, prior.conditions.size());
  }
  const auto [one, other] =
      std::ranges::mismatch(expression.conditions, prior.conditions, {}, caseless_key, caseless_key);
  if (one != expression.conditions.end()) {
    refuse(
        "the headers disagree at sample {}: {} has '{}', and {} has '{}'. Both must list the samples' conditions in "
        "one order",
        one - expression.conditions.begin() + 1, expression.source, *one, prior.source, *other);
  }
}

void group_samples(const BulkTable& expression, const std::vector<std::string>& levels, BulkStudy& study) {
  std::vector<std::string> header = expression.conditions;
  merge_spellings(header);
  for (const std::string& condition : header) {
    const auto known = std::ranges::find(study.conditions, caseless_key(condition), caseless_key);
    if (known == study.conditions.end()) {
      study.conditions.push_back(condition);
    } else if (*known != condition) {
      refuse("{}: the conditions '{}' and '{}' differ only in letter case; spell them alike or apart",
             expression.source, *known, condition);
    }
  }
  order_by_levels(study.conditions, levels);
  study.condition_starts = {0};
  for (const std::string& condition : study.conditions) {
    for (Index j = 0; j < std::ssize(header); ++j) {
      if (header[j] == condition) study.input_columns.push_back(j);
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
    if (const Index type = find_dependent_column(matrix_of_rows(study.prior, indices_of(samples))); type >= 0) {
      refuse(
          "{}: the proportions under '{}' lack full rank, as those of '{}' are zero or follow from the other types'. "
          "Merge or drop types, or add samples of other compositions",
          file, study.conditions[c], study.types[type]);
    }
  }
}

Design design_tests(const BulkStudy& study, const BulkTable& measured, const BulkOptions& options) {
  if (options.samples.empty() && !(options.covariates.empty() && options.columns.replicate_key.empty()))
    refuse("--covariates and --replicate-key name columns of --samples, which is not given");
  if (!options.samples.empty() && options.samples.size() != measured.conditions.size())
    refuse("--samples has {} rows, and needs one for each of the {} samples of {}, in their order",
           options.samples.size(), measured.conditions.size(), measured.source);
  std::vector<SampleInfo> samples;
  for (Index c = 0; c < std::ssize(study.conditions); ++c) {
    for (const Index j : indices_of(study.samples_of(c))) {
      const Index column = study.input_columns[j];
      SampleInfo& sample = samples.emplace_back(SampleInfo{fmt::format("number {}", column + 1), study.conditions[c]});
      if (options.samples.empty()) continue;
      for (const auto& [name, value] : options.samples[column]) {
        const std::string key = caseless_key(name);
        if (key != "condition") sample.columns[key == "sample" ? key : name] = value;
        if (key == "condition" && caseless_key(value) != caseless_key(sample.condition))
          refuse(
              "--samples has the condition '{}' in row {}, where {} has '{}'. Both must list the samples in one order",
              value, column + 1, measured.source, sample.condition);
      }
    }
  }
  return make_design(samples, {.baseline = "", .covariates = options.covariates, .columns = options.columns});
}

}  // namespace

BulkStudy make_bulk_study(const BulkTable& measured, const BulkTable& prior, const BulkOptions& options) {
  check_table(prior, 0);
  check_table(measured, -largest_value);
  check_headers(measured, prior);
  BulkStudy study;
  study.genes = measured.names;
  study.types = prior.names;
  if (prior.values.rows < 2 || prior.values.rows > most_types) {
    refuse("{} has {} row(s), and needs one for each of 2 to {} cell types", prior.source, prior.values.rows,
           most_types);
  }
  for (const std::string& type : study.types) {
    if (std::ranges::count(study.types, name_key(type), name_key) > 1)
      refuse("{} has two rows for '{}'", prior.source, type);
  }
  group_samples(measured, options.columns.levels, study);

  study.prior = DoubleTable(prior.values.columns, prior.values.rows);
  for (Index j = 0; j < study.prior.rows; ++j) {
    double total = 0;
    for (Index t = 0; t < study.prior.columns; ++t) total += prior.values(t, study.input_columns[j]);
    if (total == 0) refuse("{}: the proportions of sample {} are all zero", prior.source, study.input_columns[j] + 1);
    for (Index t = 0; t < study.prior.columns; ++t) study.prior(j, t) = prior.values(t, study.input_columns[j]) / total;
  }
  check_design(study, prior.source);
  study.prior = floor_proportions(study.prior);
  study.design = design_tests(study, measured, options);

  for (SmallIndex g = 0; g < measured.values.rows; ++g) {
    const auto values = measured.values.row(g);
    study.first_values.push_back(values[0]);
    if (std::ranges::count(values, values[0]) < std::ssize(values)) study.varying.push_back(g);
  }
  if (study.varying.empty()) refuse("no gene of {} differs between the samples", measured.source);
  study.y = DoubleTable(study.prior.rows, std::ssize(study.varying));
  for (Index j = 0; j < study.y.rows; ++j) {
    for (Index g = 0; g < study.y.columns; ++g)
      study.y(j, g) = measured.values(study.varying[g], study.input_columns[j]);
  }
  return study;
}

}  // namespace spotwise

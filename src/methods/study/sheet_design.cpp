#include "methods/study/sheet_design.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"
#include "data/samples.hpp"
#include "methods/study/donors.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

/// Batches 1, 2 and 3 are three names, rather than a trend.
bool are_codes(const std::vector<double>& numbers) {
  const std::set<double> distinct(numbers.begin(), numbers.end());
  double next = *distinct.begin() == 0 ? 0 : 1;
  return 2 * distinct.size() <= numbers.size() &&
         std::ranges::all_of(distinct, [&](double code) { return code == next++; });
}

/// A slope lies within the donors only if most have several values, and those span a fair part of the range. Otherwise
/// each donor gets its mean, and so counts once.
void settle_slope_unit(const std::vector<SampleInfo>& samples, std::vector<double>& values) {
  constexpr double least_share_within = 0.1;
  std::map<std::string, std::set<double>> by_donor;
  for (std::size_t s = 0; s < values.size(); ++s) by_donor[samples[s].replicate].insert(values[s]);
  std::vector<double> means;
  for (const SampleInfo& sample : samples) {
    const std::set<double>& own = by_donor[sample.replicate];
    means.push_back(std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()));
  }
  const Index repeated = std::ranges::count_if(by_donor, [](const auto& donor) { return donor.second.size() > 1; });
  const double within = (as_array(values) - as_array(means)).square().sum();
  const double total = (as_array(values) - as_array(values).mean()).square().sum();
  if (2 * repeated <= std::ssize(by_donor) || within < least_share_within * total) values = means;
}

void add_replicates(const std::vector<SampleInfo>& samples, const Names& levels, const std::vector<double>& values,
                    Design& design) {
  const Factor conditions = to_factor(levels);
  design.conditions = conditions.levels;
  Factor donors;
  LevelCoder block_of(donors);
  for (Index s = 0; s < std::ssize(samples); ++s) {
    const std::string& name = design.unit == Unit::donor ? samples[s].replicate : samples[s].name;
    const Replicate own{
        name, values.empty() ? conditions.codes[s] : 0, block_of(name), {}, values.empty() ? 0 : values[s]};
    const auto known = std::ranges::find_if(design.replicates, [&](const Replicate& other) {
      return other.block == own.block && other.condition == own.condition && other.value == own.value;
    });
    (known != design.replicates.end() ? *known : design.replicates.emplace_back(own)).samples.push_back(s);
  }
}

void halve_slope(Design& design) {
  design.slope = true;
  design.conditions = {"low", "high"};
  std::vector<double> values = transformed(design.replicates, &Replicate::value);
  const double middle = median(values);
  const bool is_highest = middle == std::ranges::max(values);
  for (Replicate& replicate : design.replicates) {
    replicate.condition = replicate.value > middle || (is_highest && replicate.value == middle) ? 1 : 0;
    if (std::ranges::count(design.replicates, replicate.block, &Replicate::block) > 1)
      replicate.name += fmt::format(" at {}", replicate.value);
  }
}

/// A replicate has the mean of its samples.
Covariate make_covariate(const std::string& name, const Names& texts, ColumnKind kind, Design& design) {
  const std::vector<double> numbers = numbers_in(name, texts, kind);
  const Factor factor = to_factor(texts);
  const bool is_trend = kind == ColumnKind::numeric || (!numbers.empty() && !are_codes(numbers));
  Covariate covariate{name, DoubleTable(std::ssize(design.replicates), is_trend ? 1 : std::ssize(factor.levels) - 1)};
  for (Index r = 0; r < covariate.values.rows; ++r) {
    const std::vector<Index>& members = design.replicates[r].samples;
    for (const Index s : members) {
      if (is_trend) covariate.values(r, 0) += numbers[s] - numbers[0];
      if (!is_trend && factor.codes[s] > 0) ++covariate.values(r, factor.codes[s] - 1);
    }
    as_matrix(covariate.values).row(r) /= static_cast<double>(members.size());
  }
  design.notes.push_back(is_trend ? fmt::format("'{}' is taken as numbers", name)
                                  : fmt::format("'{}' is taken as {} groups", name, factor.levels.size()));
  return covariate;
}

void take_donors(Sheet& sheet, const Names& levels, const std::string& key, std::vector<SampleInfo>& samples,
                 Design& design) {
  design.donor_column = key.empty() ? find_donor_column(sheet, levels) : key;
  if (design.donor_column.empty()) return;
  design.unit = Unit::donor;
  const Names donors = key.empty() ? sheet.unused().at(design.donor_column) : sheet.take(key, "--replicate-key");
  for (std::size_t s = 0; s < samples.size(); ++s) samples[s].replicate = donors[s];
  settle_spellings(samples, fmt::format("the column '{}'", design.donor_column));
  sheet.take(design.donor_column, "--replicate-key");
}

void note_unused(const Sheet& sheet, bool may_be_donors, Design& design) {
  Names unused;
  for (const auto& [name, values] : sheet.unused()) {
    unused.push_back(name);
    if (may_be_donors && std::ranges::count(values, "") == 0) design.possible_donors[name] = values;
  }
  if (unused.empty()) return;
  design.notes.push_back(fmt::format("these columns of the sheet are not used: '{}'. --covariates adjusts for them",
                                     fmt::join(unused, "', '")));
}

}  // namespace

Design make_design(std::vector<SampleInfo> samples, const StudyOptions& options) {
  settle_spellings(samples, "the study");
  Sheet sheet(samples);
  Design design;
  design.levels = options.columns.levels;
  Names levels(samples.size(), "all");
  std::vector<double> values;
  if (!options.contrast.empty()) {
    design.tested = options.contrast;
    levels = sheet.take(options.contrast, "--contrast");
    const ColumnKind kind = stated_kind(options.contrast, options.columns);
    if (options.baseline.empty()) values = numbers_in(options.contrast, levels, kind);
  } else if (!samples[0].condition.empty()) {
    levels = sheet.take("condition", "--contrast");
  }
  take_donors(sheet, levels, options.columns.replicate_key, samples, design);
  if (!values.empty() && design.unit == Unit::donor) settle_slope_unit(samples, values);
  const bool one_donor =
      design.unit == Unit::donor &&
      std::ranges::count(samples, samples[0].replicate, &SampleInfo::replicate) == std::ssize(samples);
  if (one_donor && !options.region_key.empty()) levels.assign(samples.size(), "all");
  add_replicates(samples, levels, values, design);
  if (!values.empty()) halve_slope(design);

  std::vector<Covariate> covariates;
  for (const std::string& name : options.covariates) {
    if (options.region_key.empty() && caseless_key(name) == caseless_key(design.tested))
      refuse("'{}' is what is tested, so it cannot be among the --covariates too", name);
    if (name_key(name).empty() || std::ranges::count(covariates, name, &Covariate::name) > 0) continue;
    covariates.push_back(
        make_covariate(name, sheet.take(name, "--covariates"), stated_kind(name, options.columns), design));
  }
  note_unused(sheet, options.columns.replicate_key.empty() && design.replicates.size() == samples.size(), design);
  if (options.region_key.empty()) {
    complete_design(design, covariates, options.baseline);
    if (design.contrasts.empty() && !options.contrast.empty())
      refuse("--contrast: the column '{}' has one value, so there is nothing to compare", options.contrast);
  }
  return design;
}

}  // namespace spotwise

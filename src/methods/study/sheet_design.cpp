#include "methods/study/sheet_design.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <regex>
#include <set>

#include "base/eigen_views.hpp"
#include "base/error.hpp"
#include "data/factor.hpp"
#include "data/names.hpp"
#include "data/samples.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

/// The samples' columns, and which of them have been asked for.
class Sheet {
 public:
  explicit Sheet(const std::vector<SampleInfo>& samples) : samples_(samples) {
    for (std::size_t s = 0; s < samples.size(); ++s) {
      const auto add = [&](const std::string& name, const std::string& value) {
        if (!value.empty()) columns_.try_emplace(name, samples.size()).first->second[s] = value;
      };
      add("condition", samples[s].condition);
      add("replicate", samples[s].replicate);
      for (const auto& [name, value] : samples[s].columns) add(name, value);
    }
  }

  /// In any letter case.
  Names take(const std::string& name, const char* option) {
    const std::string key = caseless_key(name);
    auto found = columns_.find(name);
    if (found == columns_.end())
      found = std::ranges::find(columns_, key, [](const auto& column) { return caseless_key(column.first); });
    if (found == columns_.end() && key == "donor") found = columns_.find("replicate");
    if (found == columns_.end()) {
      Names names{"sample"};
      for (const auto& column : columns_) names.push_back(column.first);
      refuse("{}: the samples have no column '{}' with values; they have '{}'", option, name, fmt::join(names, "', '"));
    }
    taken_.insert(found->first);
    Names values = found->second;
    if (const auto blank = std::ranges::find(values, ""); blank != values.end())
      refuse("{}: the sample '{}' has no value in '{}'", option, samples_[blank - values.begin()].name, name);
    settle_spellings(values, fmt::format("the column '{}'", name));
    return values;
  }

  [[nodiscard]] Names unused() const {
    Names names;
    for (const auto& column : columns_) {
      if (!taken_.contains(column.first)) names.push_back(column.first);
    }
    return names;
  }

 private:
  const std::vector<SampleInfo>& samples_;
  std::map<std::string, Names> columns_;
  std::set<std::string> taken_{"replicate"};
};

/// Nothing if it is a column of names. A comma is a decimal one, unless it might separate thousands.
std::vector<double> numbers_in(const std::string& column, const Names& texts) {
  static const std::regex thousands(R"([-+]?[1-9]\d{0,2}(,\d{3})+)");
  std::vector<double> numbers;
  std::set<double> distinct;
  std::string other;
  std::string doubtful;
  bool decimal_commas = false;
  for (std::string text : texts) {
    const std::string original = text;
    std::ranges::replace(text, ',', '.');
    if (text.size() < 40 && std::regex_match(original, thousands)) {
      doubtful = original;
    } else if (text != original) {
      decimal_commas = true;
    }
    if (std::abs(numbers.emplace_back(to_number(text))) < 1e100) {
      distinct.insert(numbers.back());
    } else {
      other = original;
    }
  }
  if (!doubtful.empty() && !decimal_commas)
    refuse("the column '{}' has '{}', whose comma may be decimal or not; write it without one", column, doubtful);
  if (other.empty()) return numbers;
  if (distinct.size() > 2 && 3 * distinct.size() > texts.size())
    refuse("the column '{}' has numbers, and also '{}'; make all of them numbers, or all names", column, other);
  return {};
}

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
  Names donors;
  for (Index s = 0; s < std::ssize(samples); ++s) {
    const std::string& name = design.unit == Unit::donor ? samples[s].replicate : samples[s].name;
    const Replicate own{name,
                        values.empty() ? place_among(design.conditions, levels[s]) : 0,
                        place_among(donors, name),
                        {},
                        values.empty() ? 0 : values[s]};
    const auto known = std::ranges::find_if(design.replicates, [&](const Replicate& other) {
      return other.block == own.block && other.condition == own.condition && other.value == own.value;
    });
    (known != design.replicates.end() ? *known : design.replicates.emplace_back(own)).samples.push_back(s);
  }
}

void halve_slope(Design& design) {
  design.slope = true;
  design.conditions = {"low", "high"};
  std::vector<double> values(design.replicates.size());
  std::ranges::transform(design.replicates, values.begin(), &Replicate::value);
  const double middle = median(values);
  const bool is_highest = middle == std::ranges::max(values);
  for (Replicate& replicate : design.replicates) {
    replicate.condition = replicate.value > middle || (is_highest && replicate.value == middle) ? 1 : 0;
    if (std::ranges::count(design.replicates, replicate.block, &Replicate::block) > 1)
      replicate.name += fmt::format(" at {}", replicate.value);
  }
}

/// A replicate has the mean of its samples.
Covariate make_covariate(const std::string& name, const Names& texts, Design& design) {
  const std::vector<double> numbers = numbers_in(name, texts);
  const Factor factor = to_factor(texts);
  const bool is_trend = !numbers.empty() && !are_codes(numbers);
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

}  // namespace

Design make_design(std::vector<SampleInfo> samples, const StudyOptions& options) {
  settle_spellings(samples, "the study");
  Sheet sheet(samples);
  Design design;
  design.unit = samples[0].replicate.empty() ? Unit::sample : Unit::donor;
  Names levels(samples.size(), "all");
  std::vector<double> values;
  if (!options.contrast.empty()) {
    design.tested = options.contrast;
    levels = sheet.take(options.contrast, "--contrast");
    if (options.baseline.empty()) values = numbers_in(options.contrast, levels);
  } else if (!samples[0].condition.empty()) {
    levels = sheet.take("condition", "--contrast");
  }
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
    covariates.push_back(make_covariate(name, sheet.take(name, "--covariates"), design));
  }
  if (const Names unused = sheet.unused(); !unused.empty()) {
    design.notes.push_back(fmt::format("these columns of the sheet are not used: '{}'. --covariates adjusts for them",
                                       fmt::join(unused, "', '")));
  }
  if (options.region_key.empty()) {
    complete_design(design, covariates, options.baseline);
    if (design.contrasts.empty() && !options.contrast.empty())
      refuse("--contrast: the column '{}' has one value, so there is nothing to compare", options.contrast);
  }
  return design;
}

}  // namespace spotwise

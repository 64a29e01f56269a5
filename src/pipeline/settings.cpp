#include "pipeline/settings.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>
#include <sstream>

#include "base/error.hpp"
#include "data/names.hpp"

namespace spotwise {
namespace {

template <class T>
void set_from_text(const SettingInfo& info, const std::string& text, T& member) {
  if constexpr (std::is_enum_v<T>) {
    const Choices<T> all = choices(member);
    if (!all.contains(text)) refuse("--{}: {} not in {{{}}}", info.name, text, fmt::join(std::views::keys(all), ","));
    member = all.at(text);
  } else {
    if (const std::string fault = fault_of_number(text, info.lowest, info.highest); !fault.empty())
      refuse("--{}: {}", info.name, fault);
    member = static_cast<T>(to_number(text));
    if (static_cast<double>(member) != to_number(text)) refuse("--{}: '{}' is not a whole number", info.name, text);
  }
}

/// A visitor of settings that sets those which are among `options`, and removes them there.
auto taker_from(NamedOptions& options) {
  return [&options](const SettingInfo& info, auto& member) {
    if (options.contains(info.name)) set_from_text(info, take_option(options, info.name), member);
  };
}

constexpr auto check_range = [](const SettingInfo& info, auto value) {
  set_from_text(info, fmt::format("{}", shown(value)), value);
};

void refuse_others(const NamedOptions& left) {
  if (!left.empty()) refuse("there is no option --{}", left.begin()->first);
}

template <class AnyOptions>
void check_sampling(const AnyOptions& options) {
  for_each_sampling_setting(options, check_range);
  if (options.sampling.draw_limit() < options.sampling.draws)
    refuse("--max-draws ({}) is below --draws ({})", options.sampling.max_draws, options.sampling.draws);
}

std::vector<std::string> take_list(NamedOptions& options, const std::string& name, char separator) {
  std::istringstream text(take_option(options, name));
  std::vector<std::string> entries;
  for (std::string entry; std::getline(text, entry, separator);) entries.push_back(entry);
  return entries;
}

ColumnOptions take_column_options(NamedOptions& options) {
  return {take_option(options, "replicate-key"), take_list(options, "numeric", ','),
          take_list(options, "categorical", ','), take_list(options, "factor-levels", '\n')};
}

}  // namespace

Settings preset_settings(Preset preset) {
  Settings settings;
  settings.preset = preset;
  if (preset == Preset::paper) {
    settings.genes = {.top_genes = 2000, .marker_genes = 0, .tissue_dropout_too = true};
    settings.pseudo = {.spots = 1000, .min_cells = 10, .max_cells = 20};
    settings.unknown_types = 0;
    settings.spatial.neighbours = 4;
    settings.embedding.width = 200;
    settings.embedding.epochs = 5;
    settings.gcn.hidden_width = 64;
    settings.gcn.epochs = 200;
    settings.gcn.learning_rate = 0.005;
    settings.gcn.weight_decay = 0;
  }
  return settings;
}

SamplingOptions sampling_with(Sampler sampler) {
  if (sampler == Sampler::slice) return {};
  return {.moves = {sampler}, .burn_in = 2000, .draws = 5000};  // DSection's original
}

std::string fault_of_number(const std::string& text, double lowest, double highest) {
  const double value = to_number(text);
  return value >= lowest && value <= highest ? ""
                                             : fmt::format("'{}' is not a number from {} to {}", text, lowest, highest);
}

void check_options(const Settings& settings) {
  for_each_setting(settings, check_range);
  if (settings.pseudo.min_cells > settings.pseudo.max_cells)
    refuse("--min-cells ({}) is above --max-cells ({})", settings.pseudo.min_cells, settings.pseudo.max_cells);
}

void check_options(const DetailOptions& options) {
  for_each_detail_setting(options, check_range);
  const std::string fault = fault_of_number(options.cells_per_spot, 1e-3, 1e6);
  if (!std::isnan(to_number(options.cells_per_spot)) && !fault.empty()) refuse("--cells-per-spot: {}", fault);
}

void check_options(const StudyOptions& options) {
  check_sampling(options);
  if (!options.region_key.empty() && !options.contrast.empty())
    refuse("--region-key and --contrast each name what is tested; give one of them");
  const std::string& tested = options.region_key.empty() ? options.contrast : options.region_key;
  if (!options.baseline.empty() && std::ranges::count(options.columns.numeric, tested) > 0)
    refuse("'{}' is --numeric, and a slope has no --baseline", tested);
}

void check_options(const BulkOptions& options) {
  check_sampling(options);
  if (options.manual_test && !options.samples.empty())
    refuse("--test manual knows no replicates, so it has no use for --samples");
}

void refuse_unused(Preset preset, const WasGiven& given) {
  const Settings any;
  for_each_setting(any, [&](const SettingInfo& info, auto /*value*/) {
    if (!info.applies_to(preset) && given(info.name))
      refuse("the {} preset has no use for --{}", shown(preset), info.name);
  });
}

void refuse_unused(Sampler sampler, const WasGiven& given) {
  if (given("wp") && sampler != Sampler::metropolis) refuse("--wp needs --sampler metropolis");
}

void refuse_beside_model(const WasGiven& given) {
  std::vector<std::string> fixed{"preset", "cell-type-key", "batch-key", "labels", "exclude-genes"};
  const Settings any;
  for_each_setting(any, [&](const SettingInfo& info, auto /*value*/) { fixed.emplace_back(info.name); });
  if (const auto first = std::ranges::find_if(fixed, given); first != fixed.end())
    refuse("--{} is fixed by the --model; leave it out", *first);
}

void refuse_beside_guide(const WasGiven& given) {
  for (const char* name : {"cell-type-key", "batch-key", "labels"}) {
    if (given(name)) refuse("--{} goes with a --reference of single cells; leave it out", name);
  }
}

void refuse_study_of_own_types() {
  refuse(
      "a study needs single cells or --profiles. Types that are learned from the tissue would take in the very changes "
      "that it tests for");
}

std::string take_option(NamedOptions& options, const std::string& name, const std::string& otherwise) {
  const auto taken = options.extract(name);
  return taken ? taken.mapped() : otherwise;
}

Settings parse_settings(const NamedOptions& options) {
  NamedOptions left = options;
  Preset preset = Preset::standard;
  taker_from(left)({"preset", ""}, preset);
  refuse_unused(preset, [&](const std::string& name) { return options.contains(name); });
  Settings settings = preset_settings(preset);
  for_each_setting(settings, taker_from(left));
  settings.genes.excluded = take_list(left, "exclude-genes", '\n');
  refuse_others(left);
  check_options(settings);
  return settings;
}

DetailOptions take_detail_options(NamedOptions& options) {
  DetailOptions details;
  details.cells_per_spot = take_option(options, "cells-per-spot");
  for_each_detail_setting(details, taker_from(options));
  check_options(details);
  return details;
}

StudyOptions take_study_options(NamedOptions& options) {
  StudyOptions study;
  study.baseline = take_option(options, "baseline");
  study.contrast = take_option(options, "contrast");
  study.region_key = take_option(options, "region-key");
  study.covariates = take_list(options, "covariates", ',');
  study.columns = take_column_options(options);
  for_each_sampling_setting(study, taker_from(options));
  check_options(study);
  return study;
}

BulkOptions parse_bulk_options(const NamedOptions& options) {
  NamedOptions left = options;
  const auto is_second = [&](const char* name, const char* first, const char* second) {
    const std::string text = take_option(left, name, first);
    if (text != first && text != second) refuse("--{}: {} not in {{{},{}}}", name, text, first, second);
    return text == second;
  };
  Sampler sampler = Sampler::slice;
  taker_from(left)({"sampler", ""}, sampler);
  refuse_unused(sampler, [&](const std::string& name) { return options.contains(name); });
  BulkOptions bulk{.sampling = sampling_with(sampler),
                   .manual_test = is_second("test", "calibrated", "manual"),
                   .unconstrained = is_second("unconstrained", "false", "true"),
                   .covariates = take_list(left, "covariates", ','),
                   .columns = take_column_options(left)};
  for_each_sampling_setting(bulk, taker_from(left));
  refuse_others(left);
  check_options(bulk);
  return bulk;
}

}  // namespace spotwise

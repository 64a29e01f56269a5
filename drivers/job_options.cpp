#include "job_options.hpp"

#include "app/inputs.hpp"
#include "pipeline/guided_reference.hpp"
#include "pipeline/settings.hpp"

namespace spotwise {
namespace {

template <class Enum>
CLI::Option* add_choice(CLI::App& command, const std::string& name, const std::function<void(Enum)>& take,
                        const std::string& help) {
  const Choices<Enum> all = choices(Enum{});
  const auto by_name = [=](const std::string& text) { take(all.at(text)); };
  return command.add_option_function<std::string>(name, by_name, help)->check(CLI::IsMember(all))->type_name("");
}

/// Each setting's value under each preset that has it, for the help.
std::map<std::string, std::string> preset_values() {
  std::map<std::string, std::string> values;
  for (const Preset preset : {Preset::standard, Preset::paper}) {
    const Settings settings = preset_settings(preset);
    for_each_setting(settings, [&](const SettingInfo& info, auto value) {
      if (!info.applies_to(preset)) return;
      const std::string text = fmt::format("{}", shown(value));
      std::string& listed = values[info.name];
      if (info.scope != SettingInfo::Scope::both) {
        listed = fmt::format("{}; {} preset only", text, shown(preset));
      } else if (listed != text) {
        listed += listed.empty() ? text : "; paper: " + text;
      }
    });
  }
  return values;
}

template <class T>
CLI::Option* add_setting(CLI::App& command, const SettingInfo& info, const std::string& usual, T& member) {
  const std::string name = std::string("--") + info.name;
  const std::string help = fmt::format("{} [{}]", info.help, usual);
  if constexpr (std::is_enum_v<T>) {
    return add_choice<T>(
        command, name, [&member](T value) { member = value; }, help);
  } else {
    return command.add_option(name, member, help)->check(between(info.lowest, info.highest));
  }
}

void add_settings(CLI::App& command, Settings& settings) {
  // Options are applied in the order in which they are added, so the preset cannot undo another.
  add_choice<Preset>(
      command, "--preset", [&settings](Preset preset) { settings = preset_settings(preset); },
      "Our method, or SD² as published [default]")
      ->group("Settings");
  command
      .add_option("--exclude-genes", settings.genes.excluded,
                  "Genes to leave out: names, files of names, or patterns such as 'RP[LS]*' and '^IG[HKL]'")
      ->type_name("GENES")
      ->group("Settings");
  const auto values = preset_values();
  for_each_setting(settings, [&](const SettingInfo& info, auto& member) {
    add_setting(command, info, values.at(info.name), member)->group("Settings");
  });
}

void add_details(CLI::App& command, DeconvolveJob& job) {
  const std::string group = "From the fractions";
  for_each_detail_setting(job.details, [&](const SettingInfo& info, auto& member) {
    add_setting(command, info, fmt::format("{}", shown(member)), member)->group(group);
  });
  command.add_option("--cells-per-spot", job.details.cells_per_spot, "Their mean number, or a column of nuclei counts")
      ->group(group);
  add_file(command, "--type-groups", job.type_groups, "Table of each type's group, to sum the fractions by")
      ->group(group);
  command.add_flag("--split-counts", job.split_counts, "Write each type's share of the counts")->group(group);
}

}  // namespace

void add_job_options(CLI::App& command, DeconvolveJob& job) {
  command.add_option("--reference", job.reference, "Single cells: h5ad, 10x h5, an MTX folder or a table")
      ->type_name("PATH");
  add_file(command, "--labels", job.labels, "Table of each cell's name and type [the reference's own]");
  add_file(command, "--profiles", job.profiles, "In place of single cells, a table of mean counts: genes by types");
  add_file(command, "--markers", job.markers, "Or a table of cell_type and gene, or a GMT file");
  command.add_option("--types", job.types, "Or only a number of types, to be found in the tissue")
      ->check(between(2, most_learned_types));
  add_file(command, "--model", job.model, "An earlier run's model.h5ad, in place of the reference and the settings");
  command.add_option("--spatial", job.spatial, "Spots: any of those formats, or Space Ranger folders")
      ->type_name("PATH");
  add_file(command, "--samples", job.samples, "In place of those, a table of sample, path, condition and replicate");
  add_file(command, "--positions", job.positions, "Table of each spot's name, x and y [the tissue's own]");
  command.add_option("--cell-type-key", job.cell_type_key, "The column of labels [cell_type]");
  command.add_option("--batch-key", job.batch_key, "The reference's column of studies or assays [the usual ones]");
  command.add_option("--slice-key", job.slice_key, "The column of slices [slice, if there is one]");
  command.add_option("--layer", job.layer, "The layer that holds raw counts [found by their values]");
  command
      .add_option("--bin-size", job.bin_size,
                  "Pool transcripts or spots into squares of this side, in their positions' unit")
      ->check(between(1e-6, 1e9));
  command
      .add_option("--memory-limit", job.memory_limit, "Memory that a rank may use, such as 4GB [the system's limits]")
      ->transform(between(1e6, 1e15))
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE");
  add_details(command, job);
  add_settings(command, job.settings);
}

std::function<Context()> add_run_options(CLI::App& command, const Process& process, DeconvolveJob& job) {
  add_destination(command, job.out, "Folder for the results")->required();
  command.add_flag("--resume", job.resume, "Go on from where a killed run in that folder stopped");
  command.add_flag_callback(
      "--no-csv", [&job] { job.write_csv = false; }, "Leave out proportions.csv; result.h5ad has the same fractions");
  command.add_flag_callback(
      "--no-layers", [&job] { job.write_layers = false; }, "Leave result.h5ad's layers out, the intervals among them");
  const Choices<TransportKind> kinds{{"auto", TransportKind::automatic},
                                     {"nccl", TransportKind::nccl},
                                     {"mpi", TransportKind::mpi},
                                     {"mpi-staged", TransportKind::mpi_staged}};
  const auto name = std::make_shared<std::string>("auto");
  command.add_option("--transport", *name, "What carries data between GPUs [auto]")
      ->check(CLI::IsMember(kinds))
      ->type_name("");
  return [=, &process] {
    ContextOptions options = process.options();
    options.transport = kinds.at(*name);
    return Context(options);
  };
}

void add_column_options(CLI::App& command, std::vector<std::string>& covariates, ColumnOptions& columns) {
  command
      .add_option("--replicate-key", columns.replicate_key, "The sheet's column of donors, or sample [the usual names]")
      ->type_name("COLUMN");
  const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* help) {
    command.add_option(name, list, help)->delimiter(',')->type_name("COLUMNS");
  };
  add_list("--covariates", covariates, "The sheet's columns to adjust for, such as batch,sex,age");
  add_list("--numeric", columns.numeric, "Columns to take as measures");
  add_list("--categorical", columns.categorical, "Columns to take as groups, even if they hold numbers");
}

void add_atlas_options(CLI::App& command, AtlasJob& job) {
  command.add_option("--baseline", job.options.baseline, "The condition that the others are compared with [all pairs]");
  command
      .add_option("--contrast", job.options.contrast, "The sheet's column to test; numbers give a slope [condition]")
      ->type_name("COLUMN");
  add_column_options(command, job.options.covariates, job.options.columns);
  command
      .add_option("--region-key", job.options.region_key,
                  "A column of the spots' regions or distances, or niche, to test within the slices")
      ->type_name("COLUMN");
  add_file(command, "--proportions", job.deconvolution.proportions,
           "A table of the spots' fractions, in place of deconvolving");
  add_sampling_options(command, job.options);
}

void check_job_options(const CLI::App& command, const DeconvolveJob& job) {
  if (!job.model.empty() && job.reference.empty()) refuse_beside_model(given_to(command));
  if (!job.profiles.empty() || learns_types(job)) refuse_beside_guide(given_to(command));
  refuse_unused(job.settings.preset, given_to(command));
}

}  // namespace spotwise

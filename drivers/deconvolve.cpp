#include "spotwise/deconvolve/deconvolve.hpp"

#include "commands.hpp"
#include "spotwise/core/error.hpp"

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

void add_settings(CLI::App& command, Settings& settings) {
  // Options are applied in the order in which they are added, so the preset cannot undo another.
  add_choice<Preset>(
      command, "--preset", [&settings](Preset preset) { settings = preset_settings(preset); },
      "Our method, or SD² as published [default]")
      ->group("Settings");
  const auto values = preset_values();
  for_each_setting(settings, [&]<class T>(const SettingInfo& info, T& member) {
    const std::string name = std::string("--") + info.name;
    const std::string help = fmt::format("{} [{}]", info.help, values.at(info.name));
    if constexpr (std::is_enum_v<T>) {
      add_choice<T>(
          command, name, [&member](T value) { member = value; }, help)
          ->group("Settings");
    } else {
      command.add_option(name, member, help)->check(between(info.lowest, info.highest))->group("Settings");
    }
  });
}

}  // namespace

void add_deconvolve(CLI::App& program) {
  const auto job = std::make_shared<DeconvolveJob>();
  CLI::App& command = *program.add_subcommand("deconvolve", "Estimate each spot's fractions of cell types");
  command.add_option("--reference", job->reference, "h5ad file of labelled single cells")
      ->required()
      ->type_name("FILE");
  command.add_option("--spatial", job->spatial, "h5ad files of spots, with obsm/spatial")
      ->required()
      ->type_name("FILE");
  command.add_option("--out", job->out, "Folder for the results")->required()->type_name("DIR");
  command.add_option("--cell-type-key", job->cell_type_key, "The reference's obs column of labels [cell_type]");
  command.add_option("--slice-key", job->slice_key, "The spots' obs column of slices [slice, if there is one]");
  command.add_option("--layer", job->layer, "The layer that holds raw counts [found by their values]");
  add_settings(command, job->settings);
  command.footer("Example:\n  spotwise deconvolve --reference cells.h5ad --spatial spots.h5ad --out results");

  command.callback([job, &command] {
    const Preset preset = job->settings.preset;
    for_each_setting(job->settings, [&](const SettingInfo& info, auto /*value*/) {
      if (!info.applies_to(preset) && command.count(std::string("--") + info.name) > 0) {
        refuse("the {} preset has no use for --{}", shown(preset), info.name);
      }
    });
    deconvolve(Communicator::world(), *job);
  });
}

}  // namespace spotwise

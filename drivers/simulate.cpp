#include "app/simulate/simulate.hpp"

#include "commands.hpp"

namespace spotwise {

void add_simulate(CLI::App& program, const Process& process) {
  const auto options = std::make_shared<SimulationOptions>();
  const auto out = std::make_shared<Destination>();
  CLI::App& command = *program.add_subcommand("simulate", "Make a reference, and tissue whose truth is known");
  add_destination(command, *out, "Folder for the reference, the tissue and the truth")->required();
  CLI::Option* study = command.add_flag_callback(
      "--study", [options] { *options = {.spots = 8000, .slices = 8, .study = true}; },
      "A control and a treated half of the slices, each from its own donor [8000 spots, 8 slices]");
  const auto add = [&](const char* name, auto& value, const char* help, double lowest, double highest) {
    return add_number(command, name, value, help, lowest, highest);
  };
  add("--spots", options->spots, "Spots in all", 1, 2e9);
  add("--slices", options->slices, "Slices that share those spots", 1, 1e6);
  add("--types", options->types, "Cell types", 2, 1000);
  add("--genes", options->genes, "Genes in both files", 1, 1e5);
  add("--reference-cells", options->reference_cells, "Cells in the reference", 2, 2e9);
  add("--cells-per-spot", options->cells_per_spot, "Cells in each spot", 1, 1e4);
  add("--spot-counts", options->spot_counts, "Median counts of a spot", 1, 1e6);
  add("--cell-counts", options->cell_counts, "Median counts of a reference cell", 1, 1e6);
  add("--platform-spread", options->platform_spread, "Log-SD of the genes' efficiencies in the tissue", 0, 5);
  add("--seed", options->seed, "Seed of every random draw", 0, 1e15);
  add("--effect-genes", options->effect_genes, "Genes that treatment changes, each in one type", 0, 1e5)->needs(study);
  add("--effect-fold", options->effect_fold, "By how much, up or down", 1, 1000)->needs(study);
  add("--donor-spread", options->donor_spread, "Log-SD of a donor's factor on each gene", 0, 2)->needs(study);
  add("--abundance-fold", options->abundance_fold, "Change in the first type's odds under treatment", 1e-3, 1000)
      ->needs(study);
  command.footer(
      "Examples:\n  spotwise simulate --out tissue --spots 100000\n  spotwise simulate --out study --study --slices 6 "
      "--effect-fold 2");
  command.callback([options, out, &process] { simulate(Context(process.options()), *options, *out); });
}

}  // namespace spotwise

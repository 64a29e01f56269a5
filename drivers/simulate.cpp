#include "spotwise/simulate/simulate.hpp"

#include "commands.hpp"

namespace spotwise {

void add_simulate(CLI::App& program) {
  const auto options = std::make_shared<SimulationOptions>();
  const auto out = std::make_shared<std::filesystem::path>();
  CLI::App& command = *program.add_subcommand("simulate", "Make a reference, and tissue whose truth is known");
  command.add_option("--out", *out, "Folder for reference.h5ad, spots.h5ad and truth.csv")
      ->required()
      ->type_name("DIR");
  const auto add = [&](const char* name, auto& value, const char* help, double lowest, double highest) {
    command.add_option(name, value, fmt::format("{} [{}]", help, value))->check(between(lowest, highest));
  };
  add("--spots", options->spots, "Spots in all", 1, 2e9);
  add("--slices", options->slices, "Slices", 1, 1e6);
  add("--types", options->types, "Cell types", 2, 1000);
  add("--genes", options->genes, "Genes", 1, 1e5);
  add("--reference-cells", options->reference_cells, "Cells in the reference", 2, 2e9);
  add("--cells-per-spot", options->cells_per_spot, "Cells in each spot", 1, 1e4);
  add("--spot-counts", options->spot_counts, "Median counts of a spot", 1, 1e6);
  add("--cell-counts", options->cell_counts, "Median counts of a reference cell", 1, 1e6);
  add("--platform-spread", options->platform_spread, "Log-SD of the genes' efficiencies in the tissue", 0, 5);
  add("--seed", options->seed, "Seed of every random draw", 0, 1e15);
  command.callback([options, out] { simulate(Communicator::world(), *options, *out); });
}

}  // namespace spotwise

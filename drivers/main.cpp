#include <csignal>

#include "base/error.hpp"
#include "commands.hpp"
#include "formats/hdf5/hdf5.hpp"

namespace {

/// TOML or INI, in which names outside any section belong to the command that is being run.
class CommandConfig : public CLI::ConfigTOML {
 public:
  explicit CommandConfig(const CLI::App& program) : program_(program) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    if (input.peek() == 0xEF) input.ignore(3);  // a UTF-8 byte order mark
    std::vector<CLI::ConfigItem> kept;
    const std::vector<CLI::App*> commands = program_.get_subcommands();
    for (CLI::ConfigItem item : CLI::ConfigTOML::from_config(input)) {
      if (commands.empty() || item.name == "++" || item.name == "--") continue;  // those mark a section's ends
      if (item.parents.empty()) item.parents = {commands[0]->get_name()};
      const auto named = [&](const CLI::App* command) { return command->get_name() == item.parents[0]; };
      if (named(commands[0]) || program_.get_subcommands(named).empty()) kept.push_back(item);
    }
    return kept;
  }

 private:
  const CLI::App& program_;
};

void run(const spotwise::Process& process, int argc, char** argv) {
  CLI::App program("Finds which cell types each spot of a tissue holds, and what each type expresses.", "spotwise");
  program.set_version_flag("--version", spotwise::version());
  program.require_subcommand(1);
  program.get_formatter()->column_width(40);
  program.set_config("--config", "", "Read a command's options from a file of lines such as: seed = 1")
      ->type_name("FILE");
  program.config_formatter(std::make_shared<CommandConfig>(program));
  program.allow_config_extras(CLI::config_extras_mode::error);
  program.fallthrough();  // so that --config may follow the command
  spotwise::add_deconvolve(program, process);
  spotwise::add_dsection(program, process);
  spotwise::add_atlas(program, process);
  spotwise::add_check(program, process);
  spotwise::add_simulate(program, process);
  spotwise::add_evaluate(program, process);
  for (CLI::App* command : program.get_subcommands({})) {
    command->footer(
        "Options may also come from a file: --config FILE, with a line such as 'out = \"results\"' for each.\n\n" +
        command->get_footer());
  }
  program.footer(
      "Example:\n  spotwise simulate --out demo\n  spotwise deconvolve --reference demo/reference.h5ad --spatial "
      "demo/spots.h5ad --out results\n\n"
      "Each command has its own --help. Under mpirun or srun, a command shares its work among the ranks.");
  program.parse_complete_callback([&] {
    // A file's options were applied as they came, but a preset must precede the settings that it would undo.
    for (CLI::Option* option : program.get_subcommands()[0]->get_options()) {
      if (option->count() > 0) option->run_callback();
    }
  });
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (process.is_root()) program.exit(request);
  } catch (const CLI::ParseError& error) {
    spotwise::refuse("{} (see --help)", error.what());
  }
}

/// Some commands print their only result. Help goes through std::cout, which shares this buffer.
void flush_standard_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

}  // namespace

int main(int argc, char** argv) {
  spotwise::start_hdf5_without_shutdown();
  const spotwise::Process process;
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then fails a write, which we report, instead of killing us
  try {
    run(process, argc, argv);
    flush_standard_output();
    return 0;
  } catch (const std::exception& error) {
    return process.fail(error);
  }
}

#pragma once
#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "app/process.hpp"
#include "formats/output/staged_files.hpp"

// Each adds its subcommand to the program, with a callback that runs it.
namespace spotwise {

void add_deconvolve(CLI::App& program, const Process& process);
void add_dsection(CLI::App& program, const Process& process);
void add_atlas(CLI::App& program, const Process& process);
void add_check(CLI::App& program, const Process& process);
void add_simulate(CLI::App& program, const Process& process);
void add_evaluate(CLI::App& program, const Process& process);

/// Adds --overwrite, and returns --out.
inline CLI::Option* add_destination(CLI::App& command, Destination& out, const char* help) {
  CLI::Option* folder = command.add_option("--out", out.folder, help)->type_name("DIR");
  command.add_flag("--overwrite", out.overwrite,
                   "Replace any file of a result's name, and remove another job's results");
  return folder;
}

/// Accepts a number within the bounds. CLI::Range would let NaN through.
inline CLI::Validator between(double lowest, double highest) {
  return {[=](const std::string& text) {
            double value = 0;
            if (CLI::detail::lexical_cast(text, value) && value >= lowest && value <= highest) return std::string();
            return fmt::format("'{}' is not a number from {} to {}", text, lowest, highest);
          },
          ""};
}

/// An option whose help shows the value that it has now.
template <class T>
CLI::Option* add_number(CLI::App& command, const char* name, T& value, const char* help, double lowest,
                        double highest) {
  return command.add_option(name, value, fmt::format("{} [{}]", help, value))->check(between(lowest, highest));
}

}  // namespace spotwise

#include <fmt/format.h>

#include "memory_plan.hpp"
#include "spotwise/io/tissue.hpp"

namespace spotwise {

std::string check_job(const Communicator& comm, const DeconvolveJob& job, Index ranks) {
  return check_job(comm, job, Sequel(), ranks);
}

std::string check_job(const Communicator& comm, const DeconvolveJob& job, const Sequel& sequel, Index ranks) {
  RunLog log(false);
  Inputs inputs = inspect(comm, job, log);
  const MemoryPlan plan(inputs, sequel);
  std::string text;
  const auto say = [&](const char* topic, const std::string& what) { text += fmt::format("{:<14}{}\n", topic, what); };
  const auto describe = [](const H5adInput& file, const char* rows) {
    return fmt::format("{}, {} {} by {} genes", file.matrix().node().where(), file.rows(), rows,
                       file.matrix().columns());
  };

  if (inputs.model) {
    say("model", job.model.string());
    for (const std::string& type : inputs.model->types) say("cell type", type);
  } else {
    say("reference", describe(*inputs.reference, "cells"));
    for (std::size_t k = 0; k < inputs.labels.totals.size(); ++k) {
      const std::string& type = inputs.labels.own.levels[k];
      if (!type.empty()) say("cell type", fmt::format("{}: {} cells", type, inputs.labels.totals[k]));
    }
  }
  for (const H5adInput& file : inputs.spatial) say("tissue", describe(file, "spots"));
  say("shared genes", std::to_string(inputs.genes.reference.num_columns));
  say("peak memory", fmt::format("{} a rank on {} rank(s)", format_bytes(plan.peak_bytes(ranks)), ranks));
  // Ranks that are only planned will run under other limits than this process.
  if (job.memory_limit > 0 || ranks == comm.size()) {
    if (const std::string lack = plan.shortfall(comm, ranks, job.memory_limit); !lack.empty()) log.warn(lack);
  }
  for (const std::string& warning : log.warnings()) say("warning", warning);
  return text;
}

}  // namespace spotwise

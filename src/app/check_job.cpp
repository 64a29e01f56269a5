#include <fmt/ranges.h>

#include <numeric>

#include "app/memory_plan.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "formats/text/given_proportions.hpp"

namespace spotwise {
namespace {

std::string line(const char* topic, const std::string& what) { return fmt::format("{:<14}{}\n", topic, what); }

/// Reads a small matrix whole, and estimates from a sample of a large one's values.
std::string describe_depths(const Input& input, double affordable_entries) {
  const CountMatrix& matrix = input.matrix;
  if (matrix.entries > affordable_entries) {
    const std::vector<Real> values = matrix.probe();
    const double mean_value = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    return fmt::format("a mean of about {:.0f} counts each",
                       mean_value * matrix.entries / static_cast<double>(matrix.rows));
  }
  GeneMap genes;
  for (Index g = 0; g < matrix.columns; ++g) {
    const bool named = std::ranges::any_of(input.genes.lists, [&](const auto& list) { return !list[g].empty(); });
    genes.columns.push_back(named ? GeneMap::counted : GeneMap::ignored);
  }
  CountReader reader(matrix, {0, matrix.rows});
  Counts counts;
  for_each_piece({0, matrix.rows}, 8192, [&](Range rows) { reader.read(indices_of(rows), genes, counts); });
  return fmt::format("{:.0f} counts in all, a median of {:.0f} each, and {} with none",
                     std::accumulate(counts.totals.begin(), counts.totals.end(), 0.0),
                     median({counts.totals.begin(), counts.totals.end()}), std::ranges::count(counts.totals, 0));
}

std::string describe(const char* role, const Input& input, const char* rows, std::size_t inputs) {
  const CountMatrix& matrix = input.matrix;
  const std::string part = matrix.where.ends_with(matrix.name) ? "" : ", " + matrix.name;
  return line(role, fmt::format("{} ({}{})", matrix.where, input.format, part)) +
         line("", fmt::format("{} {} by {} genes; {}", matrix.rows, rows, count_shared(input.genes, input.genes),
                              describe_depths(input, 5e7 / static_cast<double>(inputs))));
}

std::string describe(const Labels& labels) {
  std::map<std::string, Index> totals;
  for (std::size_t k = 0; k < labels.totals.size(); ++k) totals[labels.own.levels[k]] = labels.totals[k];
  totals.erase("");
  std::string text;
  for (const auto& [type, cells] : totals) text += line("cell type", fmt::format("{}: {} cells", type, cells));
  return text;
}

std::string describe(const Tissue& tissue) {
  std::vector<Index> sizes(tissue.slices().size());
  for (const Spot& spot : tissue.own_spots()) ++sizes[spot.slice];
  tissue.layout().comm().add_up(sizes);
  std::string text;
  for (std::size_t s = 0; s < sizes.size(); ++s)
    text += line("slice", fmt::format("{}: {} spots", tissue.slices()[s], sizes[s]));
  return text;
}

std::string describe(const RunLog& log) {
  std::string text;
  for (const std::string& choice : log.choices()) text += line("note", choice);
  for (const std::string& warning : log.warnings()) text += line("warning", warning);
  return text;
}

/// What a run refuses once it has read some counts.
void vet_counts(const DeconvolveJob& job, const Inputs& inputs, const Sequel& sequel, Tissue& tissue, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  Index filled = 0;
  comm.together([&] { filled = tissue.count_filled(indices_of(tissue.layout().own()), inputs.genes.tissue, 1); });
  if (comm.sum(filled) == 0)
    refuse("no spot has counts in the shared genes: {} is all zero there", tissue.files()[0].path);
  const std::vector<std::string> types = inputs.reference
                                             ? read_reference(comm, *inputs.reference, inputs.genes.reference,
                                                              inputs.labels, inputs.settings.cells_per_type, log)
                                                   .types
                                             : inputs.types();
  if (job.proportions.empty()) return sequel.vet(inputs, tissue, nullptr);
  const Estimates given = read_given_proportions(job.proportions, tissue, inputs.types(), log);
  for (const std::string& type : given.types) {
    if (std::ranges::count(types, type) == 0)
      refuse("the reference's cells of '{}' have no counts in the shared genes", type);
  }
  sequel.vet(inputs, tissue, &given.fractions);
}

}  // namespace

std::string check_files(const Context& context, const DeconvolveJob& job) {
  const Call call(context);
  const Communicator& comm = call.comm();
  RunLog& log = call.log();
  std::string text;
  std::vector<Input> references;
  comm.together([&] {
    if (!job.reference.empty()) references = open_input(job.reference, job.layer, log);
    if (!job.labels.empty() && !references.empty()) {
      references = {choose_reading(
          references, [&](const Input& input) { return count_labelled(input, job.labels); }, "labelled cells", log)};
    }
    for (const Input& reading : references) text += describe("reference", reading, "cells", references.size());
    const std::vector<SampleEntry> samples =
        job.samples.empty() ? name_paths(job.spatial) : read_sample_sheet(job.samples);
    for (const SampleEntry& sample : samples) {
      for (const Input& reading : open_input(sample.path, job.layer, log)) {
        text += describe("tissue", reading, "spots", samples.size());
        if (!reading.read_positions && job.positions.empty())
          text += line("", "it has no positions, so a run needs --positions");
      }
    }
  });
  if (!references.empty()) text += describe(read_labels(comm, references[0], job.labels, job.cell_type_key, log));
  return text + describe(log);
}

std::string check_job(const Context& context, const DeconvolveJob& job, Index ranks) {
  return check_job(context, job, Sequel(), ranks);
}

std::string check_job(const Context& context, const DeconvolveJob& job, const Sequel& sequel, Index ranks) {
  const Call call(context);
  const Communicator& comm = call.comm();
  RunLog& log = call.log();
  const Inputs inputs = inspect(comm, job, log);
  const MemoryPlan plan(inputs, sequel);
  std::string text;
  comm.on_root([&] {
    if (inputs.reference) text += describe("reference", *inputs.reference, "cells", 2) + describe(inputs.labels);
    if (inputs.model)
      text += line("model", job.model.string()) +
              line("cell types", fmt::format("{}", fmt::join(inputs.model->types, ", ")));
    for (Input file : inputs.spatial) {
      file.genes = read_genes(file, job.layer);
      text += describe("tissue", file, "spots", inputs.spatial.size());
    }
  });
  // Where the job does not fit, its positions may not either.
  if (plan.shortfall(comm, comm.size(), 0).empty()) {
    Tissue tissue = open_tissue(comm, job, inputs, log);
    vet_counts(job, inputs, sequel, tissue, log);
    text += describe(tissue);
  }
  text += line("shared genes", std::to_string(inputs.genes.reference.num_columns));
  text += line("peak memory", fmt::format("{} a rank on {} rank(s)", format_bytes(plan.peak_bytes(ranks)), ranks));
  // Ranks that are only planned will run under other limits than this process.
  if (job.memory_limit > 0 || ranks == comm.size()) {
    if (const std::string lack = plan.shortfall(comm, ranks, job.memory_limit); !lack.empty()) log.warn(lack);
  }
  return text + describe(log);
}

}  // namespace spotwise

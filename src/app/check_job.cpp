#include "app/check_job.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "app/inputs.hpp"
#include "app/pool_sample.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "data/reference.hpp"
#include "pipeline/details.hpp"
#include "pipeline/memory_plan.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/study_tables.hpp"
#include "pipeline/usable_genes.hpp"

namespace spotwise {
namespace {

std::string line(const char* topic, const std::string& what) { return fmt::format("{:<14}{}\n", topic, what); }

/// Reads a small matrix whole, and estimates from a sample of a large one's values.
std::string describe_depths(const Input& input, double affordable_entries) {
  const CountMatrix& matrix = input.matrix;
  if (matrix.entries > affordable_entries) {
    return fmt::format("a mean of about {:.0f} counts each",
                       matrix.values.mean * matrix.entries / static_cast<double>(matrix.rows));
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

std::string describe(const char* role, Input input, GeneNames genes, const char* rows, std::size_t inputs) {
  input.genes = std::move(genes);
  const CountMatrix& matrix = input.matrix;
  const std::string part = matrix.where.ends_with(matrix.name) || matrix.name == input.format ? "" : ", " + matrix.name;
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

std::string describe(const TissueReader& tissue) {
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

std::string describe_one_side(const Context& context, const DeconvolveJob& job) {
  const Call call(context);
  const InputOptions options{job.layer, job.bin_size, job.slice_key, context.ranks() == 1};
  if (job.bin_size != 0) check_bin_size(job.bin_size);
  std::string text;
  std::vector<Input> references;
  call.comm().together([&] {
    if (!job.reference.empty()) references = open_input(job.reference, {job.layer}, call.log());
    if (!job.labels.empty() && !references.empty()) references = {choose_labelled(references, job, call.log())};
    for (const Input& reading : references)
      text += describe("reference", reading, reading.genes, "cells", references.size());
    const std::vector<std::filesystem::path> paths = list_samples(job).paths;
    for (const std::filesystem::path& path : paths) {
      for (const Input& reading : open_input(path, options, call.log())) {
        text += describe("tissue", reading, reading.genes, "spots", paths.size());
        if (!reading.read_positions && job.positions.empty())
          text += line("", "it has no positions, so a run needs --positions");
      }
    }
  });
  return references.empty() ? text : text + describe(label_reference(context, references[0], job).labels);
}

std::string describe(const Inputs& inputs) {
  std::string text = inputs.model ? line("model", inputs.model->source) : "";
  if (inputs.reference && inputs.reference->origin == TypeOrigin::cells) {
    text += describe("reference", inputs.reference_file, inputs.reference->cells.genes, "cells", 2) +
            describe(inputs.reference->labels);
  } else {
    text += line("cell types", fmt::format("{}", fmt::join(types_of(inputs.types()), ", ")));
  }
  for (const Input& file : inputs.spatial)
    text += describe("tissue", file, genes_of(file), "spots", inputs.spatial.size());
  return text;
}

/// Refuses what a run would once it has read some counts.
void try_counts(Plan& plan, RunLog& log) {
  const Request& request = plan.request;
  TissueReader& tissue = plan.tissue;
  const Communicator& comm = tissue.layout().comm();
  Index filled = 0;
  comm.together([&] { filled = tissue.count_filled(indices_of(tissue.layout().own()), request.genes.tissue, 1); });
  if (comm.sum(filled) == 0) tissue.refuse_as_empty();
  if (request.model() != nullptr) return;
  const std::vector<std::string> usable =
      read_usable_genes(comm, *std::get<const Reference*>(request.types), request.genes, request.settings,
                        request.estimator().traits().drops_state_genes, log)
          .cells.types;
  for (const std::string& type : plan.given ? plan.given->types : std::vector<std::string>()) {
    if (std::ranges::count(types_of(request.types), type) > 0) place_of_type(usable, type);
  }
}

/// A sheet without conditions is most likely meant for deconvolve, which takes samples of any size.
Plan plan_either_job(Request request, const TissueReader& tissue, bool is_surely_study, RunLog& log) {
  request.memory_limit = std::numeric_limits<Index>::max();  // a shortfall is told, not refused
  try {
    return plan_job(request, tissue, log);
  } catch (const InputError& error) {
    if (is_surely_study || !request.study) throw;
    request.study.reset();
    Plan plan = plan_job(request, tissue, log);
    log.warn(fmt::format("atlas would refuse this sheet: {}", error.what()));
    return plan;
  }
}

std::string describe_both_sides(const Context& context, const AtlasJob& whole, Index ranks) {
  const Call call(context);
  const DeconvolveJob& job = whole.deconvolution;
  const bool by_region = !whole.options.region_key.empty();
  std::optional<Design> design;
  if (by_region || !job.samples.empty()) design = read_design(context, whole);
  const Inputs inputs = inspect(context, job);
  const Request request = make_request(job, inputs, design ? std::optional(whole.options) : std::nullopt, call.log());
  Index niches = 0;
  std::string text;
  call.comm().on_root([&] { text += describe(inputs); });
  // Where the job does not fit, its positions may not either.
  if (MemoryPlan(request, inputs.tissue(), design).shortfall(call.comm(), context.ranks(), 0).empty()) {
    Plan plan = plan_either_job(request, open_tissue(context, job, inputs, request),
                                by_region || (design && !design->contrasts.empty()), call.log());
    try_counts(plan, call.log());
    if (plan.design) design = plan.design;
    niches = plan.tested_niches;
    text += describe(plan.tissue);
    if (labels_cells(job.details, plan.tissue.samples())) text += line("mode", "cells, which get labels");
  }
  const MemoryPlan memory(request, inputs.tissue(), design, niches);
  text += line("shared genes", std::to_string(inputs.genes.reference.num_columns));
  text += line("peak memory", fmt::format("{} a rank on {} rank(s)", format_bytes(memory.peak_bytes(ranks)), ranks));
  // Ranks that are only planned will run under other limits than this process.
  if (job.memory_limit > 0 || ranks == context.ranks()) {
    if (const std::string lack = memory.shortfall(call.comm(), ranks, job.memory_limit); !lack.empty())
      call.log().warn(lack);
  }
  if (!design) return text;
  for (const std::string& note : design->notes) call.log().record(note);
  for (const std::string& warning : design->warnings) call.log().warn(warning);
  return line("design", niches > 0 ? fmt::format("up to {} niches within each of {} replicates", niches,
                                                 design->replicates.size())
                                   : design->describe()) +
         text;
}

}  // namespace

std::string check_job(const Context& context, const AtlasJob& job, Index ranks) {
  const Call call(context);
  check_options(job.options);
  if (!job.deconvolution.samples.empty()) std::ignore = read_design(context, job);
  const std::string text = has_one_side(job.deconvolution) ? describe_one_side(context, job.deconvolution)
                                                           : describe_both_sides(context, job, ranks);
  return text + describe(call.log());
}

}  // namespace spotwise

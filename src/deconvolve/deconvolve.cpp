#include "spotwise/deconvolve/deconvolve.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "run_record.hpp"
#include "spotwise/core/error.hpp"
#include "spotwise/graph/curve_order.hpp"
#include "spotwise/io/output_files.hpp"
#include "spotwise/io/reference.hpp"
#include "stages.hpp"

namespace spotwise {
namespace {

struct Inputs {
  H5adInput reference;
  std::vector<H5adInput> spatial;
  SharedGenes genes;
};

/// Whatever can be refused from the files' structure is refused here, before any long work.
Inputs inspect(const DeconvolveJob& job, RunLog& log) {
  const Settings& settings = job.settings;
  if (settings.pseudo.min_cells > settings.pseudo.max_cells) {
    refuse("--min-cells ({}) is above --max-cells ({})", settings.pseudo.min_cells, settings.pseudo.max_cells);
  }
  Inputs inputs{H5adInput(job.reference, job.layer, log), {}, {}};
  std::ignore = inputs.reference.obs().column(job.cell_type_key, "--cell-type-key");
  const auto uses_layer = [&](const H5adInput& file) { return file.matrix().node().name() == "layers/" + job.layer; };
  std::vector<GeneNames> names;
  for (const auto& path : job.spatial) {
    const H5adInput& file = inputs.spatial.emplace_back(path, job.layer, log);
    if (!file.has_positions() && settings.spatial.neighbours > 0) {
      refuse("{} has no positions in obsm/spatial; add them, or run with --spatial-neighbours 0", file.file());
    }
    names.push_back(file.gene_names());
  }
  if (!job.layer.empty() && !uses_layer(inputs.reference) && std::ranges::none_of(inputs.spatial, uses_layer)) {
    refuse("no input has the layer '{}' that --layer names", job.layer);
  }
  inputs.genes = match_genes(inputs.reference.gene_names(), names);
  return inputs;
}

/// Chooses the genes, and narrows the cells and the sample to them.
std::vector<SmallIndex> narrow_genes(Cells& cells, Sample& sample, const GeneOptions& options) {
  std::vector<SmallIndex> genes = choose_genes(cells, sample.spots.layout, sample.counts, options);
  cells = keep_genes(cells, genes);
  sample.counts = select_columns(sample.counts, genes);
  return genes;
}

/// Counts the spots without counts, and makes sure that they alone lack an answer.
Index count_empty_spots(const Communicator& comm, const Estimates& estimates) {
  comm.together([&] {
    for (Index i = 0; i < estimates.fractions.rows; ++i) {
      const bool answered =
          std::ranges::all_of(estimates.fractions.row(i), [](Real p) { return p >= 0 && p < 1.001F; });
      if (!answered && estimates.total_counts[i] > 0)
        throw std::runtime_error("the fit diverged; lower the learning rates");
    }
  });
  return comm.sum(std::ranges::count(estimates.total_counts, 0));
}

}  // namespace

void deconvolve(const Communicator& comm, const DeconvolveJob& job) {
  const Settings& settings = job.settings;
  const bool paper = settings.preset == Preset::paper;
  RunLog log(comm.is_root());
  log.begin("inspect");
  std::optional<Inputs> inputs;
  comm.together([&] { inputs = inspect(job, log); });
  const SharedGenes& shared = inputs->genes;
  Tissue tissue(comm, std::move(inputs->spatial), job.slice_key);
  StagedFiles out(comm, job.out, {"proportions.csv", "result.h5ad", "run.json"});
  const Index spots = tissue.layout().total_rows();
  const Index unplaced = spots - comm.sum(std::ranges::count_if(tissue.own_spots(), &Spot::placed));
  if (unplaced > 0 && settings.spatial.neighbours > 0) {
    log.warn(fmt::format("{} spots have no position, and are fitted without neighbours", unplaced));
  }

  log.begin("reference");
  Cells cells =
      read_reference(comm, inputs->reference, shared.reference, job.cell_type_key, settings.cells_per_type, log);
  log.note(fmt::format("{} spots in {} slice(s), {} cell types, {} shared genes", spots, tissue.slices().size(),
                       cells.num_types(), shared.names.size()));

  log.begin("partition");
  Shared<Spot> curve = order_along_curve(comm, tissue.own_spots(), std::ssize(tissue.slices()));

  log.begin("sample");
  Sample sample = draw_sample(tissue, shared.tissue, curve, paper ? spots : settings.sample_spots, settings.seed);
  Table totals(sample.counts.rows(), 1);
  totals.values = row_totals(sample.counts);

  log.begin("genes");
  RunFacts facts;
  facts.reference_matrix = inputs->reference.matrix().node().name();
  facts.reference_cells = cells.counts.rows();
  facts.types = cells.types;
  facts.shared_genes = std::ssize(shared.names);
  facts.sample_spots = sample.spots.layout.total_rows();
  const std::vector<SmallIndex> genes = narrow_genes(cells, sample, settings.genes);
  for (const SmallIndex gene : genes) facts.genes.push_back(shared.names[gene]);

  Estimates estimates;
  if (paper) {
    const PaperResult result = run_paper(cells, sample, settings, log);
    facts.report = result.report;
    estimates = {cells.types,
                 to_input_order(result.fractions, sample.spots, tissue.layout()),
                 {},
                 to_input_order(totals, sample.spots, tissue.layout()).values};
    std::ranges::replace_if(
        estimates.total_counts, [](Real total) { return std::isnan(total); }, 0);
  } else {
    Model model = learn_model(cells, sample, settings, log);
    model.genes = genes;
    facts.report = model.report;
    estimates = apply_model(model, tissue, shared.tissue, std::move(curve), settings, log);
  }

  log.begin("write");
  facts.empty_spots = count_empty_spots(comm, estimates);
  if (facts.empty_spots > 0) {
    log.warn(fmt::format("{} spots have no counts in the shared genes, and their rows are empty", facts.empty_spots));
  }
  write_results(tissue, estimates, out.path("proportions.csv"), out.path("result.h5ad"), log);
  log.end();
  const std::string record = describe_run(job, tissue, facts, log);
  comm.on_root([&] { SharedFile(out.path("run.json")).write(0, record); });
  out.commit();
  log.note("results are in " + job.out.string());
}

}  // namespace spotwise

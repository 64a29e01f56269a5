#include "app/deconvolve.hpp"

#include <algorithm>
#include <cmath>

#include "app/memory_plan.hpp"
#include "app/report/page.hpp"
#include "app/report/tissue_maps.hpp"
#include "app/run_record.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "formats/text/given_proportions.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/calibrate/slice_factors.hpp"
#include "methods/graph/curve_order.hpp"
#include "methods/stats/intervals.hpp"
#include "methods/stats/misfit.hpp"
#include "pipeline/review.hpp"
#include "pipeline/sort_types.hpp"
#include "pipeline/stages.hpp"

namespace spotwise {
namespace {

/// What either preset learns from, narrowed to the chosen genes.
struct Material {
  Cells cells;
  Sample sample;
  Table totals;  ///< Of this rank's spots of the sample, over all shared genes.
};

/// Also fills in what `model` says of its inputs.
Material gather_material(const Inputs& inputs, Tissue& tissue, const Shared<Spot>& curve, Model& model, RunLog& log) {
  const Settings& settings = inputs.settings;
  log.begin("reference");
  Cells cells = read_reference(tissue.layout().comm(), *inputs.reference, inputs.genes.reference, inputs.labels,
                               settings.cells_per_type, log);

  log.begin("sample");
  const Index wanted = settings.preset == Preset::paper ? tissue.layout().total_rows() : settings.sample_spots;
  Sample sample = draw_sample(tissue, inputs.genes.tissue, curve, wanted, settings.seed);
  Table totals(sample.counts.rows(), 1);
  totals.values = row_totals(sample.counts);

  log.begin("genes");
  model.settings = settings;
  model.training = {cells.counts.rows(), sample.spots.layout.total_rows(), {}};
  model.types = cells.types;
  model.shared_genes = inputs.genes.names;
  model.type_cells = cells.type_totals;
  model.highest_shares.resize(cells.mean_shares.columns);
  for (Index k = 0; k < cells.num_types(); ++k) {
    std::ranges::transform(model.highest_shares, cells.mean_shares.row(k), model.highest_shares.begin(),
                           std::ranges::max);
  }
  model.genes = choose_genes(cells, sample.spots.layout, sample.counts, settings.genes);
  sample.counts = select_columns(sample.counts, model.genes);
  return {keep_genes(cells, model.genes), std::move(sample), std::move(totals)};
}

Estimates estimate_as_published(const Inputs& inputs, Tissue& tissue, const Shared<Spot>& curve, Model& model,
                                RunLog& log) {
  const auto [cells, sample, totals] = gather_material(inputs, tissue, curve, model, log);
  const PaperResult result = run_paper(cells, sample, model, log);
  const auto in_order = [&tissue, &spots = sample.spots](const Table& rows) {
    return to_input_order(rows, spots, tissue.layout());
  };
  Estimates estimates{cells.types,
                      in_order(result.fractions),
                      {},
                      in_order(totals).values,
                      in_order(result.divergences).values,
                      in_order(result.embedding)};
  std::ranges::replace_if(
      estimates.total_counts, [](Real total) { return std::isnan(total); }, 0);
  return estimates;
}

Estimates estimate_with_model(const Inputs& inputs, Tissue& tissue, Shared<Spot> curve, CheckpointFolder& checkpoint,
                              Model& model, std::optional<SliceCorrection>& kept_correction, RunLog& log) {
  const std::filesystem::path saved = checkpoint.path("model.h5ad");
  const Communicator& comm = tissue.layout().comm();
  std::optional<Material> material;
  if (inputs.model) {
    model = *inputs.model;
    if (!checkpoint.is_open()) checkpoint.begin([] {});
  } else if (checkpoint.resumed()) {
    comm.together([&] { model = load_model(saved); });
  } else {
    material = gather_material(inputs, tissue, curve, model, log);
  }
  const GeneMaps genes = inputs.genes.tissue.narrowed(inputs.model ? inputs.model_columns : model.genes);

  log.begin("slices");
  SliceCorrection& correction = kept_correction.emplace(tissue, genes);
  if (material)
    model.pooled =
        split_among_types(correction.gene_totals(), smooth_profiles(material->cells), model.settings.calibration.mixed);
  correction.fit(comm, model.pooled);
  if (material) {
    correction.apply(material->sample.spots.own, material->sample.counts);
    learn_model(material->cells, material->sample, model, log);
    material.reset();
    checkpoint.begin([&] { save_model(model, saved); });
  }
  return apply_model(model, {tissue, genes, correction}, std::move(curve), checkpoint, log);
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

Estimates estimate_and_write(const Inputs& inputs, Tissue& tissue, Shared<Spot> curve, const StagedFiles& out,
                             CheckpointFolder& checkpoint, Model& model, Review& review, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  std::optional<SliceCorrection> correction;
  Estimates estimates = inputs.settings.preset == Preset::paper
                            ? estimate_as_published(inputs, tissue, curve, model, log)
                            : estimate_with_model(inputs, tissue, std::move(curve), checkpoint, model, correction, log);

  log.begin("review");
  const Index empty = count_empty_spots(comm, estimates);
  if (empty == tissue.layout().total_rows()) refuse("no spot has counts in the shared genes");
  if (empty > 0) log.warn(fmt::format("{} spots have no counts in the shared genes, and their rows are empty", empty));
  remove_depth_trend(comm, estimates.total_counts, estimates.misfit);
  if (const Index mended = comm.sum(tissue.mended_spots()); mended > 0)
    log.warn(fmt::format("{} spot(s) have a count that is far too large to be real, which is left out", mended));
  sort_types(estimates);
  const Model sorted = with_sorted_types(model);
  review = review_fit(sorted, inputs, tissue, correction ? &*correction : nullptr, estimates, log);

  log.begin("write");
  if (inputs.settings.preset == Preset::standard) {
    Intervals intervals = fraction_intervals(sorted.calibration, estimates.fractions,
                                             {estimates.total_counts, estimates.misfit, review.agreement});
    estimates.layers.push_back({"lower", std::move(intervals.lower)});
    estimates.layers.push_back({"upper", std::move(intervals.upper)});
  }
  write_results(tissue, estimates, out.path("proportions.csv"), out.path("result.h5ad"), log);
  estimates.layers.clear();
  if (out.has("model.h5ad")) comm.on_root([&] { save_model(model, out.path("model.h5ad")); });
  return estimates;
}

void run(const DeconvolveJob& job, const Sequel& sequel, const Inputs& inputs, Tissue& tissue,
         std::optional<Estimates> given, StagedFiles& out, CheckpointFolder& checkpoint, RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  log.begin("partition");
  Shared<Spot> curve = order_along_curve(comm, tissue.own_spots(), std::ssize(tissue.slices()));
  const std::vector<double> pitches = slice_pitches(curve, std::ssize(tissue.slices()));
  Model model;
  Review review;
  const Estimates estimates =
      given ? std::move(*given)
            : estimate_and_write(inputs, tissue, std::move(curve), out, checkpoint, model, review, log);
  if (!checkpoint.is_open()) checkpoint.begin([] {});
  const Deconvolved done{inputs, tissue, estimates, checkpoint, out, log};
  Json facts = std::move(review.record);
  facts.update(describe_run(job, model, done));
  facts["predicted_peak_bytes"] = static_cast<Index>(MemoryPlan(inputs, sequel).peak_bytes(comm.size()));
  Json report;
  facts.update(sequel.run(done, report), true);

  log.begin("report");
  report["tissue"] =
      describe_maps(tissue, estimates, pitches, job.positions.empty() ? inputs.samples : std::vector<SampleEntry>());
  if (job.proportions.empty()) report["fit"] = std::move(review.page);
  comm.on_root([&] { write_report(out.path("report.html"), std::move(report), log); });
  out.commit(make_run_json(comm, facts, log));
}

std::vector<std::string> result_names(const DeconvolveJob& job, const Sequel& sequel) {
  std::vector<std::string> names = sequel.files;
  if (job.proportions.empty()) {
    names.insert(names.end(), {"proportions.csv", "result.h5ad"});
    if (job.model.empty() && job.settings.preset == Preset::standard) names.emplace_back("model.h5ad");
  }
  names.insert(names.end(), {"report.html", "run.json"});
  return names;
}

/// The inputs, and with a table of fractions from this very folder, the results that came with it.
std::vector<std::filesystem::path> files_to_keep(const DeconvolveJob& job, const Inputs& inputs) {
  std::vector<std::filesystem::path> files = input_files(job, inputs);
  const std::filesystem::path& out = job.out.folder;
  if (std::error_code absent; equivalent(job.proportions, out / "proportions.csv", absent))
    files.insert(files.end(), {out / "result.h5ad", out / "model.h5ad"});
  return files;
}

}  // namespace

void deconvolve(const Context& context, const DeconvolveJob& job) { deconvolve(context, job, Sequel()); }

void deconvolve(const Context& context, const DeconvolveJob& job, const Sequel& sequel) {
  const Call call(context);
  const Communicator& comm = call.comm();
  RunLog& log = call.log();
  log.begin("inspect");
  const Inputs inputs = inspect(comm, job, log);
  if (const std::string lack = MemoryPlan(inputs, sequel).shortfall(comm, comm.size(), job.memory_limit);
      !lack.empty()) {
    refuse("{}", lack);
  }
  Tissue tissue = open_tissue(comm, job, inputs, log);
  const Index spots = tissue.layout().total_rows();
  log.note(fmt::format("{} spots in {} slice(s), {} shared genes", spots, tissue.slices().size(),
                       inputs.genes.reference.num_columns));

  std::optional<Estimates> given;
  if (!job.proportions.empty()) given = read_given_proportions(job.proportions, tissue, inputs.types(), log);
  sequel.vet(inputs, tissue, given ? &given->fractions : nullptr);

  const std::vector<std::string> names = result_names(job, sequel);
  StagedFiles out(comm, job.out, names, files_to_keep(job, inputs));
  Fingerprint fingerprint = fingerprint_job(job, inputs, tissue);
  fingerprint.insert(sequel.options.begin(), sequel.options.end());
  CheckpointFolder checkpoint(comm, job.out.folder, fingerprint, job.resume);
  comm.together([&] {
    std::error_code absent;
    if (std::filesystem::equivalent(job.model, checkpoint.path("model.h5ad"), absent))
      refuse("{} is part of a checkpoint that this run would remove; copy it elsewhere first", job.model.string());
  });
  if (checkpoint.resumed()) log.note("resuming from the checkpoint");
  if (job.resume && !checkpoint.resumed() && is_finished(comm, job.out.folder, names, checkpoint.job_digest())) {
    log.note("this job has finished already");
  } else {
    try {
      run(job, sequel, inputs, tissue, std::move(given), out, checkpoint, log);
    } catch (const InputError&) {
      checkpoint.abandon();
      throw;
    }
  }
  checkpoint.remove();
  log.note("results are in " + job.out.folder.string());
}

}  // namespace spotwise

#include "app/job.hpp"

#include "app/report/fit_views.hpp"
#include "app/report/page.hpp"
#include "app/report/tissue_maps.hpp"
#include "app/run_json.hpp"
#include "app/run_record.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "formats/model_file.hpp"
#include "formats/output/output_files.hpp"
#include "formats/output/results.hpp"
#include "formats/text/given_proportions.hpp"
#include "pipeline/sort_types.hpp"
#include "pipeline/tissue_state.hpp"

namespace spotwise {
namespace {

std::vector<std::string> result_names(const DeconvolveJob& job, std::vector<std::string> names) {
  if (job.proportions.empty()) {
    if (job.write_csv) names.emplace_back("proportions.csv");
    names.emplace_back("result.h5ad");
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

/// The user's, or the checkpoint's, or else a new one. The checkpoint is open afterwards.
Model obtain_model(const Context& context, const OpenJob& open, CheckpointFolder& checkpoint) {
  const Inputs& inputs = open.inputs;
  const std::filesystem::path saved = checkpoint.path("model.h5ad");
  Model model;
  if (inputs.model) {
    model = *inputs.model;
    if (!checkpoint.is_open()) checkpoint.begin([] {});
  } else if (checkpoint.resumed()) {
    Call(context).comm().together([&] { model = load_model(saved); });
  } else {
    model = fit(context, *inputs.reference, open.tissue, inputs.settings);
    checkpoint.begin([&] { write_model(model, saved); });
  }
  return model;
}

PictureFolders find_pictures(const OpenJob& open) {
  PictureFolders pictures;
  for (std::size_t s = 0; s < open.inputs.samples.size() && open.job.positions.empty(); ++s) {
    const std::filesystem::path& folder = open.inputs.spatial[s].spatial_folder;
    if (!folder.empty()) pictures[open.inputs.samples[s].name] = folder;
  }
  return pictures;
}

}  // namespace

OpenJob open_job(const Context& context, const DeconvolveJob& job, std::optional<StudySize> study) {
  const Call call(context);
  call.log().begin("inspect");
  Inputs inputs = inspect(context, job);
  const MemoryPlan plan(inputs, study);
  if (const std::string lack = plan.shortfall(call.comm(), context.ranks(), job.memory_limit); !lack.empty())
    refuse("{}", lack);
  const double peak_bytes = plan.peak_bytes(context.ranks());
  const Tissue tissue = open_tissue(context, job, inputs);
  call.log().note(fmt::format("{} spots in {} slice(s), {} shared genes", tissue.total_spots(), tissue.slices().size(),
                              inputs.genes.reference.num_columns));
  std::optional<Fractions> given;
  if (!job.proportions.empty())
    given = read_given_proportions(job.proportions, tissue.state().reader(), inputs.types(), call.log());
  return {job, std::move(inputs), peak_bytes, tissue, std::move(given)};
}

void work_in_folder(const Context& context, const OpenJob& open, std::vector<std::string> more_files,
                    const Fingerprint& more_options, const std::function<void(JobFolder&)>& work) {
  const Call call(context);
  const Communicator& comm = call.comm();
  const DeconvolveJob& job = open.job;
  const std::vector<std::string> names = result_names(job, std::move(more_files));
  Fingerprint fingerprint = fingerprint_job(job, open.inputs, open.tissue);
  fingerprint.insert(more_options.begin(), more_options.end());
  JobFolder folder{{comm, job.out, names, files_to_keep(job, open.inputs)},
                   {comm, job.out.folder, fingerprint, job.resume}};
  CheckpointFolder& checkpoint = folder.checkpoint;
  comm.together([&] {
    if (std::error_code absent; equivalent(job.model, checkpoint.path("model.h5ad"), absent))
      refuse("{} is part of a checkpoint that this run would remove; copy it elsewhere first", job.model.string());
  });
  if (checkpoint.resumed()) call.log().note("resuming from the checkpoint");
  if (job.resume && !checkpoint.resumed() &&
      is_finished(comm, job.out.folder, names, checkpoint.job_digest(), job.write_layers)) {
    call.log().note("this job has finished already");
  } else {
    try {
      work(folder);
    } catch (const InputError&) {
      checkpoint.abandon();
      throw;
    }
  }
  checkpoint.remove();
  call.log().note("results are in " + job.out.folder.string());
}

Deconvolution deconvolve_into(const Context& context, OpenJob& open, JobFolder& folder) {
  const Call call(context);
  const Inputs& inputs = open.inputs;
  const StagedFiles& out = folder.out;
  CheckpointFolder& checkpoint = folder.checkpoint;
  if (open.given) {
    std::ignore = open.tissue.state().pitches(call.log());
    if (!checkpoint.is_open()) checkpoint.begin([] {});
    return {{}, std::move(*open.given), {}};
  }
  const auto lay_out = [&](const std::vector<std::string>& types,
                           const std::vector<std::string>& layers) -> ResultFiles& {
    call.log().begin("lay out");
    return folder.results.emplace(open.tissue.state().reader(), types, layers,
                                  open.job.write_csv ? out.path("proportions.csv") : "", out.path("result.h5ad"),
                                  call.log());
  };
  Deconvolution done;
  if (inputs.settings.preset == Preset::paper) {
    done = deconvolve(context, *inputs.reference, open.tissue, inputs.settings);
    checkpoint.begin([] {});
    ResultFiles& files = lay_out(done.fractions.types, {});
    call.log().begin("write");
    files.write_fractions(done.fractions);
    return done;
  }

  // These are deconvolve()'s steps, with each part written as soon as it is known, so that the disk works meanwhile.
  done.model = obtain_model(context, open, checkpoint);
  const std::vector<std::string> layers{"gcn", "likelihood", "lower", "upper"};
  ResultFiles& files =
      lay_out(with_sorted_types(done.model).types, open.job.write_layers ? layers : std::vector<std::string>());
  done.fractions = predict(context, done.model, open.tissue, &checkpoint);
  call.log().begin("write");
  if (!open.job.write_layers) done.fractions.layers.clear();
  files.write_fractions(done.fractions);
  done.fractions.layers.clear();
  done.diagnosis = diagnose(context, done.model, open.tissue, done.fractions);
  if (open.job.write_layers) {
    add_intervals(context, done.diagnosis, done.fractions);
    files.write_layers(std::exchange(done.fractions.layers, {}));
  }
  return done;
}

void finish_job(const Context& context, const OpenJob& open, JobFolder& folder, const Deconvolution& done,
                const Json& more_facts, const Json& expression_views) {
  const Call call(context);
  TissueState& tissue = open.tissue.state();
  call.log().begin("report");
  Json facts = open.given ? Json::object() : describe_verdict(done.diagnosis);
  facts.update(describe_run(call.comm(), open, folder.checkpoint, done));
  facts.update(more_facts, true);
  Json report{
      {"tissue", describe_maps(tissue.reader(), done.fractions, tissue.pitches(call.log()), find_pictures(open))}};
  call.comm().together([&] {
    if (call.comm().rank() == call.comm().size() - 1 && folder.out.has("model.h5ad"))
      write_model(done.model, folder.out.path("model.h5ad"));
    if (!call.comm().is_root()) return;
    if (!open.given) report["fit"] = describe_fit(done.diagnosis);
    if (!expression_views.is_null()) report["expression"] = expression_views;
    OutputFile(folder.out.path("report.html")).write(0, render_page(std::move(report), context.warnings()));
  });
  call.log().begin("flush");
  if (folder.results) folder.results->close();
  folder.results.reset();
  folder.out.commit(make_run_json(call.comm(), facts, call.log()));
}

Design read_design(const Context& context, const AtlasJob& job) {
  const Call call(context);
  Design design;
  call.comm().together(
      [&] { design = make_design(read_sample_sheet(job.deconvolution.samples).samples, job.options.baseline); });
  return design;
}

}  // namespace spotwise

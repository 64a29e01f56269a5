#include "app/file_sink.hpp"
#include "app/jobs.hpp"
#include "app/named_tables.hpp"
#include "app/split_files.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "formats/input_watch.hpp"
#include "pipeline/details.hpp"
#include "pipeline/memory_plan.hpp"
#include "pipeline/settings.hpp"

namespace spotwise {
namespace {

using Names = std::vector<std::string>;

Names result_names(const OpenJob& open) {
  const Request& request = open.plan.request;
  Names names = request.study ? file_names(name_tables({}, {})) : Names();
  const auto add_if = [&](bool wanted, const char* name) {
    if (wanted && !open.plan.given) names.emplace_back(name);
  };
  const bool grouped = !request.details.type_groups.empty();
  add_if(open.job.write_csv, "proportions.csv");
  add_if(true, "result.h5ad");
  add_if(request.model() == nullptr && !request.estimator().traits().transductive, "model.h5ad");
  add_if(labels_cells(request.details, open.plan.tissue.samples()), "labels.csv");
  add_if(grouped && open.job.write_csv, "groups.csv");
  add_if(grouped, "groups.h5ad");
  add_if(is_tissue_itself(request.origin()), "top_genes.csv");
  if (request.split_counts) std::ranges::copy(name_split_files(request.types, false), std::back_inserter(names));
  names.insert(names.end(), {"report.html", "run.json"});
  return names;
}

/// The results that only the fit shows a need for.
Names possible_names(const Plan& plan) {
  Names names = plan.request.split_counts ? name_split_files(plan.request.types, true) : Names();
  if (!plan.given) names.emplace_back("similar_types.csv");
  return names;
}

/// The inputs, and with a table of fractions from this very folder, the results that came with it.
std::vector<std::filesystem::path> files_to_keep(const DeconvolveJob& job, const Inputs& inputs) {
  std::vector<std::filesystem::path> files = inputs.files;
  const std::filesystem::path& out = job.out.folder;
  if (std::error_code absent; !equivalent(job.proportions, out / "proportions.csv", absent)) return files;
  const Parcels<std::string> names{
      name_split_files(inputs.types(), false),
      name_split_files(inputs.types(), true),
      {"result.h5ad", "model.h5ad", "labels.csv", "groups.csv", "groups.h5ad", "similar_types.csv"}};
  for (const std::string& name : join(names)) files.push_back(out / name);
  return files;
}

/// Takes the output folder, and analyses into it unless the job is resumed and has finished already.
void work_in_folder(const Context& context, const DeconvolveJob& job, const Inputs& inputs, Plan& plan,
                    const Fingerprint& fingerprint) {
  const Call call(context);
  const Communicator& comm = call.comm();
  const OpenJob open{job, inputs, plan};
  const Names names = result_names(open);
  StagedFiles out(comm, job.out, names, files_to_keep(job, inputs), possible_names(plan));
  CheckpointFolder checkpoint(comm, job.out.folder, fingerprint, job.resume, inputs.files);
  comm.together([&] {
    if (std::error_code absent; equivalent(job.model, checkpoint.path("model.h5ad"), absent))
      refuse("{} is part of a checkpoint that this run would remove; copy it elsewhere first", job.model.string());
  });
  if (checkpoint.resumed()) call.log().note("resuming from the checkpoint");
  if (job.resume && !checkpoint.resumed() &&
      is_finished(comm, job.out.folder, names, checkpoint.job_digest(), describe_outputs(open))) {
    call.log().note("this job has finished already");
  } else {
    std::vector<std::filesystem::path> readable = inputs.files;
    readable.push_back(checkpoint.path("model.h5ad"));
    const InputWatch watch(readable);
    plan.request.space.stash->use_folder(out.path(""));
    FileSink sink(open, out, checkpoint, call.log());
    try {
      sink.finish(analyse(context, plan, sink));
    } catch (const std::exception& error) {
      out.require_lock();  // the cause, if it is lost; and the checkpoint is then the other run's
      if (dynamic_cast<const InputError*>(&error) != nullptr && !out.is_whole()) checkpoint.abandon();
      throw;
    }
  }
  checkpoint.remove();
  call.log().note("results are in " + job.out.folder.string());
}

}  // namespace

void run(const Context& context, const DeconvolveJob& job, const std::optional<StudyOptions>& study,
         const Methods& methods) {
  const Call call(context);
  if (study && learns_types(job)) refuse_study_of_own_types();
  const auto design = study ? std::optional(read_design(context, {job, *study})) : std::nullopt;
  call.log().begin("inspect");
  const Inputs inputs = inspect(context, job);
  Plan plan = [&] {
    const InputWatch watch(inputs.files);
    Request request = make_request(job, inputs, study, call.log());
    request.methods = methods;
    MemoryPlan(request, inputs.tissue(), design).require(call.comm());  // or else its positions may not fit either
    TissueReader tissue = open_tissue(context, job, inputs, request);
    call.log().note(fmt::format("{} spots in {} slice(s), {} shared genes", tissue.layout().total_rows(),
                                tissue.slices().size(), inputs.genes.reference.num_columns));
    return plan_job(std::move(request), std::move(tissue), call.log());
  }();
  Fingerprint fingerprint = fingerprint_job(job, inputs, plan.tissue);
  if (design && plan.request.study) fingerprint.merge(fingerprint_study(*design, *plan.request.study, job.details));
  work_in_folder(context, job, inputs, plan, fingerprint);
}

void run(const Context& context, const DeconvolveJob& job) {
  if (!job.proportions.empty()) refuse("only a study takes --proportions");
  run(context, job, std::nullopt, {});
}

void run(const Context& context, const AtlasJob& job) { run(context, job.deconvolution, job.options, {}); }

}  // namespace spotwise

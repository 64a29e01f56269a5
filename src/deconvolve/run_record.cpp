#include "run_record.hpp"

#include <nlohmann/json.hpp>

#include <fstream>

#include "memory_plan.hpp"
#include "spotwise/core/host_tasks.hpp"
#include "spotwise/parallel/halo_plan.hpp"
#include "spotwise/parallel/runtime.hpp"

namespace spotwise {
namespace {

using Json = nlohmann::ordered_json;

Json describe_options(const DeconvolveJob& job, const Settings& settings) {
  Json options{{"preset", shown(settings.preset)},
               {"cell-type-key", job.cell_type_key},
               {"slice-key", job.slice_key},
               {"layer", job.layer}};
  for_each_setting(settings, [&](const SettingInfo& info, auto value) {
    if (info.applies_to(settings.preset)) options[info.name] = shown(value);
  });
  return options;
}

Json describe_stages(const Communicator& comm, const RunLog& log) {
  Json stages = Json::array();
  for (const StageRecord& stage : log.stages()) {
    std::array highest{stage.seconds, stage.peak_bytes};
    comm.maximise(highest);
    stages.push_back({{"name", stage.name}, {"seconds", highest[0]}, {"peak_bytes", static_cast<Index>(highest[1])}});
  }
  return stages;
}

Json describe_ranks(const Tissue& tissue, const RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  const auto of_each = [&](auto own) { return comm.gather_all(std::vector{own}); };
  return {{"threads", of_each(host_threads())},
          {"spots", of_each(tissue.layout().own_rows())},
          {"peak_bytes", of_each(static_cast<Index>(log.stages().back().peak_bytes))},
          {"seconds_waiting", of_each(Communicator::seconds_waiting())},
          {"bytes_sent", of_each(Transfers::bytes_sent())},
          {"halo_bytes_sent", of_each(halo_bytes_sent())}};
}

}  // namespace

std::string describe_run(const FinishedRun& run, const RunLog& log) {
  const auto& [job, inputs, model, tissue, checkpoint, estimates] = run;
  const Communicator& comm = tissue.layout().comm();
  const auto describe = [](const H5adInput& file, const char* rows) {
    return Json{{"path", file.file()}, {"matrix", file.matrix().node().name()}, {rows, file.rows()}};
  };
  Json spatial = Json::array();
  for (const H5adInput& file : tissue.files()) spatial.push_back(describe(file, "spots"));
  const GcnReport& gcn = model.training.report;
  const Json record{
      {"version", Runtime::version()},
      {"job_digest", checkpoint.job_digest()},
      {"options", describe_options(job, model.settings)},
      {"seed", model.settings.seed},
      {"ranks", comm.size()},
      {"back_end", Runtime::back_end()},
      {"reference", inputs.reference ? describe(*inputs.reference, "cells") : Json()},
      {"model", inputs.model ? Json(job.model.string()) : Json()},
      {"spatial", spatial},
      {"spots", tissue.layout().total_rows()},
      {"empty_spots", comm.sum(std::ranges::count(estimates.total_counts, 0))},
      {"resumed", {{"model", checkpoint.resumed()}, {"spots", comm.sum(estimates.resumed_spots)}}},
      {"reference_cells_used", model.training.reference_cells},
      {"sample_spots", model.training.sample_spots},
      {"slices", tissue.slices()},
      {"cell_types", model.types},
      {"training", {{"epochs", gcn.epochs}, {"best_epoch", gcn.best_epoch}, {"validation_loss", gcn.validation_loss}}},
      {"test",
       {{"pseudo_spots", gcn.test_spots}, {"loss", gcn.test_loss}, {"rmse", gcn.test_rmse}, {"jsd", gcn.test_jsd}}},
      {"warnings", log.warnings()},
      {"stages", describe_stages(comm, log)},
      {"by_rank", describe_ranks(tissue, log)},
      {"predicted_peak_bytes", static_cast<Index>(MemoryPlan(inputs).peak_bytes(comm.size()))},
      {"shared_genes", inputs.genes.reference.num_columns},
      {"genes", model.gene_names()}};
  return record.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

bool is_finished(const Communicator& comm, const std::filesystem::path& out, const std::vector<std::string>& names,
                 const std::string& job_digest) {
  bool finished = false;
  comm.on_root([&] {
    Json record = Json::parse(std::ifstream(out / "run.json"), nullptr, false);
    finished = record.is_object() && record["job_digest"] == job_digest &&
               std::ranges::all_of(names, [&](const std::string& name) { return exists(out / name); });
  });
  return comm.sum(static_cast<Index>(finished)) > 0;
}

}  // namespace spotwise

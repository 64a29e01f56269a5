#include "run_record.hpp"

#include <nlohmann/json.hpp>

#include "spotwise/core/host_tasks.hpp"
#include "spotwise/parallel/halo_plan.hpp"
#include "spotwise/parallel/runtime.hpp"

namespace spotwise {
namespace {

using Json = nlohmann::ordered_json;

Json describe_options(const DeconvolveJob& job) {
  Json options{{"preset", shown(job.settings.preset)},
               {"cell-type-key", job.cell_type_key},
               {"slice-key", job.slice_key},
               {"layer", job.layer}};
  for_each_setting(job.settings, [&](const SettingInfo& info, auto value) {
    if (info.applies_to(job.settings.preset)) options[info.name] = shown(value);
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
  const auto of_each = [&](Index own) { return comm.gather_all(std::vector{own}); };
  return {{"threads", of_each(host_threads())},
          {"spots", of_each(tissue.layout().own_rows())},
          {"peak_bytes", of_each(static_cast<Index>(log.stages().back().peak_bytes))},
          {"bytes_sent", of_each(Transfers::bytes_sent())},
          {"halo_bytes_sent", of_each(halo_bytes_sent())}};
}

}  // namespace

std::string describe_run(const DeconvolveJob& job, const Tissue& tissue, const RunFacts& facts, const RunLog& log) {
  const Communicator& comm = tissue.layout().comm();
  Json spatial = Json::array();
  for (const H5adInput& file : tissue.files()) {
    spatial.push_back({{"path", file.file()}, {"matrix", file.matrix().node().name()}, {"spots", file.rows()}});
  }
  const GcnReport& gcn = facts.report;
  const Json record{
      {"version", Runtime::version()},
      {"options", describe_options(job)},
      {"seed", job.settings.seed},
      {"ranks", comm.size()},
      {"back_end", Runtime::back_end()},
      {"reference",
       {{"path", job.reference.string()}, {"matrix", facts.reference_matrix}, {"cells_used", facts.reference_cells}}},
      {"spatial", spatial},
      {"spots", tissue.layout().total_rows()},
      {"empty_spots", facts.empty_spots},
      {"sample_spots", facts.sample_spots},
      {"slices", tissue.slices()},
      {"cell_types", facts.types},
      {"training", {{"epochs", gcn.epochs}, {"best_epoch", gcn.best_epoch}, {"validation_loss", gcn.validation_loss}}},
      {"test",
       {{"pseudo_spots", gcn.test_spots}, {"loss", gcn.test_loss}, {"rmse", gcn.test_rmse}, {"jsd", gcn.test_jsd}}},
      {"warnings", log.warnings()},
      {"stages", describe_stages(comm, log)},
      {"by_rank", describe_ranks(tissue, log)},
      {"shared_genes", facts.shared_genes},
      {"genes", facts.genes}};
  return record.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace spotwise

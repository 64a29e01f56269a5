#include "app/run_record.hpp"

#include <fstream>

#include "base/parallel/transport.hpp"
#include "formats/input_files.hpp"
#include "pipeline/details.hpp"
#include "pipeline/settings.hpp"

namespace spotwise {
namespace {

Json describe_options(const DeconvolveJob& job, const Settings& settings) {
  Json options{{"preset", shown(settings.preset)},
               {"cell-type-key", job.cell_type_key},
               {"batch-key", job.batch_key},
               {"slice-key", job.slice_key},
               {"layer", job.layer},
               {"exclude-genes", job.settings.genes.excluded},
               {"bin-size", job.bin_size}};
  for_each_setting(settings, [&](const SettingInfo& info, auto value) {
    if (info.applies_to(settings.preset)) options[info.name] = shown(value);
  });
  return options;
}

Json describe_model(const Model& model) {
  const GcnReport& gcn = model.training.report;
  Json record{{"reference_cells_used", model.training.reference_cells}, {"sample_spots", model.training.sample_spots}};
  record["scale"] = {{"kind", model.has_fine_bins() ? "bins smaller than a cell" : "spots of whole cells"}};
  if (model.has_fine_bins()) {
    record["scale"].update({{"cell_width_in_pitches", model.cell_width},
                            {"bins_per_cell", model.bins_per_cell()},
                            {"bins_pooled_to_calibrate", model.pooled_bins}});
  }
  if (gcn.epochs > 0) {
    record["training"] = {
        {"epochs", gcn.epochs}, {"best_epoch", gcn.best_epoch}, {"validation_loss", gcn.validation_loss}};
    record["test"] = {
        {"pseudo_spots", gcn.test_spots}, {"loss", gcn.test_loss}, {"rmse", gcn.test_rmse}, {"jsd", gcn.test_jsd}};
  }
  record["genes"] = model.gene_names();
  return record;
}

}  // namespace

Json describe_outputs(const OpenJob& open) {
  const DetailOptions& details = open.plan.request.details;
  return {{"no-csv", !open.job.write_csv},
          {"no-layers", !open.job.write_layers},
          {"mode", labels_cells(details, open.plan.tissue.samples()) ? "cells" : "spots"},
          {"niches", details.niches},
          {"cells-per-spot", details.cells_per_spot},
          {"type-groups", details.type_groups}};
}

Json describe_run(const Communicator& comm, const OpenJob& open, const CheckpointFolder& checkpoint,
                  const Analysis& done) {
  const auto& [job, inputs, plan] = open;
  const TissueReader& tissue = plan.tissue;
  const auto describe = [](const Input& file, const char* rows) {
    return Json{{"path", file.source},
                {"format", file.format},
                {"matrix", file.matrix.name},
                {rows, file.matrix.rows},
                {"entries", static_cast<Index>(file.matrix.entries)}};
  };
  Json spatial = Json::array();
  for (const Input& file : inputs.spatial) spatial.push_back(describe(file, "spots"));
  Json record{{"job_digest", checkpoint.job_digest()},
              {"options", describe_options(job, inputs.settings)},
              {"outputs", describe_outputs(open)},
              {"seed", inputs.settings.seed},
              {"transport", comm.transport().name()},
              {"reference", job.reference.empty() ? Json() : describe(inputs.reference_file, "cells")},
              {"types_from", shown(plan.request.origin())},
              {"model", inputs.model ? Json(job.model.string()) : Json()},
              {"spatial", spatial},
              {"spots", tissue.layout().total_rows()},
              {"by_rank", {{"spots", comm.gather(std::vector{tissue.own_spots().size()})}}},
              {"resumed", {{"model", checkpoint.resumed()}, {"spots", comm.sum(done.estimates.resumed_spots)}}},
              {"checkpoint",
               {{"bytes", comm.sum(checkpoint.bytes_saved())}, {"files_opened", comm.sum(checkpoint.files_opened())}}},
              {"slices", tissue.slices()},
              {"cell_types", done.estimates.types},
              {"shared_genes", inputs.genes.reference.num_columns}};
  if (!job.profiles.empty()) record["profiles"] = job.profiles.string();
  if (!job.markers.empty()) record["markers"] = job.markers.string();
  if (job.proportions.empty()) {
    record["empty_spots"] = comm.sum(std::ranges::count(done.estimates.total_counts, 0));
    record.update(describe_model(done.model));
  } else {
    record["proportions"] = job.proportions.string();
  }
  record["predicted_peak_bytes"] = static_cast<Index>(open.plan.peak_bytes);
  return record;
}

bool is_finished(const Communicator& comm, const std::filesystem::path& out, const std::vector<std::string>& names,
                 const std::string& job_digest, const Json& outputs) {
  bool finished = false;
  comm.on_root([&] {
    if (!is_regular_file(out / "run.json")) return;
    Json record = Json::parse(std::ifstream(out / "run.json"), nullptr, false);
    finished = record.is_object() && record["job_digest"] == job_digest && record["outputs"] == outputs &&
               std::ranges::all_of(names, [&](const std::string& name) {
                 return name == "run.json" || record["files"].contains(name);
               });
    if (!finished) return;
    for (const auto& [name, checksum] : record["files"].items())
      finished = finished && is_regular_file(out / name) && checksum == checksum_files({}, {out / name})[0];
  });
  return comm.sum(static_cast<Index>(finished)) > 0;
}

}  // namespace spotwise

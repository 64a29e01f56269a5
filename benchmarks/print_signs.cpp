// Writes the signs that the fitted weights are weights of, for refit.py.
// usage: print_signs programmes|intervals|labels REFERENCE SPOTS OUT_FOLDER
#include <fstream>

#include "app/inputs.hpp"
#include "base/session.hpp"
#include "data/gene_kinds.hpp"
#include "data/sort_types.hpp"
#include "formats/json.hpp"
#include "methods/calibrate/profiles.hpp"
#include "methods/stats/intervals.hpp"
#include "methods/unknown/missing_type.hpp"
#include "pipeline/analyse.hpp"
#include "pipeline/details.hpp"
#include "pipeline/surroundings.hpp"
#include "pipeline/usable_genes.hpp"

namespace spotwise {
namespace {

void save(const std::filesystem::path& file, const Table& table) {
  std::ofstream(file, std::ios::binary)
      .write(reinterpret_cast<const char*>(table.values.data()), std::ssize(table.values) * Index{sizeof(Real)});
}

Json describe_programmes(const Inputs& inputs, TissueReader& tissue, RunLog& log) {
  const auto [shared, cells] = read_usable_genes({}, *inputs.reference, inputs.genes, inputs.settings, true, log);
  Counts counts;
  tissue.read_counts(indices_of(tissue.layout().own()), shared.tissue, counts);
  const std::vector<bool> ignored = find_haemoglobin_genes(shared.names);
  Json all;
  for (Index attempt = 0; attempt < 3; ++attempt) {
    const ExpressionClusters clusters = cluster_for_search(counts.rows, ignored, attempt);
    Json found{{"clusters", clusters.of_spot}};
    for (const Programme& programme : find_programmes(clusters, smooth_profiles(cells).shares, ignored))
      found["programmes"].push_back({{"signs", programme.signs}, {"shares", programme.cluster_shares}});
    all["attempts"].push_back(found);
  }
  return all;
}

void save_label_signs(const Deconvolution& done, TissueReader& tissue, const std::filesystem::path& out, RunLog& log) {
  const Estimates estimates(done.fractions);
  const RowStore near = Surroundings(tissue, estimates, done.model, {}).find_near_cells(nullptr);
  LabelEvidence evidence;
  std::ignore = label_cells(done.model, bind_model(done.model, tissue.match(genes_of(done.model)), tissue, log), tissue,
                            estimates, near, {}, log, &evidence);
  save(out / "type_signs.f32", evidence.of_types);
  save(out / "doublet_signs.f32", evidence.of_doublets);
}

void print_signs(const Context& context, const std::string& kind, DeconvolveJob job) {
  const Call call(context);
  job.settings.unknown_types = 0;
  const Inputs inputs = inspect(context, job);
  Request request = make_request(job, inputs, {}, call.log());
  request.keeps_layers = true;
  request.details = {Mode::spots, 0, {}, {}};
  request.methods.derivations.clear();
  request.space = {};
  Plan plan = plan_job(request, open_tissue(context, job, inputs, request), call.log());
  std::ofstream facts(job.out.folder / "facts.json");
  if (kind == "programmes") {
    facts << dump_json(describe_programmes(inputs, plan.tissue, call.log()));
    return;
  }
  Sink nowhere;
  const Deconvolution done = analyse(context, plan, nowhere).load();
  facts << dump_json({{"names", done.fractions.types}});
  save(job.out.folder / "fractions.f32", done.fractions.values);
  if (kind == "intervals")
    save(job.out.folder / "signs.f32",
         list_interval_signs(with_sorted_types(done.model), done.fractions.values,
                             {done.fractions.total_counts, done.fractions.misfit, done.diagnosis.trust}));
  if (kind == "labels") save_label_signs(done, plan.tissue, job.out.folder, call.log());
}

}  // namespace
}  // namespace spotwise

int main(int count, char** words) {  // NOLINT(*-exception-escape): it may end with any error's message
  if (count != 5) return 2;
  spotwise::DeconvolveJob job;
  job.reference = words[2];
  job.spatial = {words[3]};
  job.out.folder = words[4];
  spotwise::print_signs(spotwise::Context(), words[1], job);
}

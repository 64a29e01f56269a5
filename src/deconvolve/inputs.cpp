#include "spotwise/deconvolve/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "spotwise/calibrate/bulk_composition.hpp"
#include "spotwise/core/error.hpp"
#include "spotwise/parallel/runtime.hpp"

namespace spotwise {
namespace {

/// Files often lack their rarest genes, and that is harmless. The networks cannot do without common ones.
void match_model(const DeconvolveJob& job, Inputs& inputs, RunLog& log) {
  constexpr double most_missing_share = 0.02;
  Model& model = *inputs.model;
  const std::vector<double> shares = mix_profiles(model.calibration.bulk, model.calibration.basis());
  Index missing = 0;
  double missing_share = 0;
  for (std::size_t j = 0; j < model.genes.size(); ++j) {
    inputs.model_columns.push_back(inputs.genes.reference.columns[model.genes[j]]);
    if (inputs.model_columns.back() >= 0) continue;
    ++missing;
    missing_share += shares[j];
    model.calibration.platform[j] = 0;  // so that the likelihood expects no counts of it
  }
  const std::string lack = fmt::format("the tissue lacks {} of the {} genes of {}, with {:.1f}% of the counts", missing,
                                       model.genes.size(), job.model.string(), 100 * missing_share);
  if (missing_share > most_missing_share) refuse("{}; learn a model for it with --reference", lack);
  if (missing > 0) log.warn(lack);
}

Inputs open_files(const DeconvolveJob& job, RunLog& log) {
  Inputs inputs;
  if (job.model.empty()) {
    inputs.reference.emplace(job.reference, job.layer, log);
  } else {
    inputs.model = load_model(job.model);
  }
  const Settings& settings = inputs.settings = inputs.model ? inputs.model->settings : job.settings;
  if (settings.pseudo.min_cells > settings.pseudo.max_cells) {
    refuse("--min-cells ({}) is above --max-cells ({})", settings.pseudo.min_cells, settings.pseudo.max_cells);
  }
  std::vector<GeneNames> names;
  inputs.samples = job.samples.empty() ? name_paths(job.spatial) : read_sample_sheet(job.samples);
  for (const SampleEntry& sample : inputs.samples) {
    const H5adInput& file = inputs.spatial.emplace_back(sample.path, job.layer, log);
    if (!file.has_positions() && job.proportions.empty() && settings.spatial.neighbours > 0) {
      refuse("{} has no positions in obsm/spatial; add them, or learn with --spatial-neighbours 0", file.file());
    }
    names.push_back(file.gene_names());
  }
  const auto uses_layer = [&](const H5adInput& file) { return file.matrix().node().name() == "layers/" + job.layer; };
  if (!job.layer.empty() && !(inputs.reference && uses_layer(*inputs.reference)) &&
      std::ranges::none_of(inputs.spatial, uses_layer)) {
    refuse("no input has the layer '{}' that --layer names", job.layer);
  }
  inputs.genes = match_genes(
      inputs.model ? GeneNames{job.model.string(), inputs.model->shared_genes} : inputs.reference->gene_names(), names);
  if (inputs.model) match_model(job, inputs, log);
  return inputs;
}

}  // namespace

Inputs inspect(const Communicator& comm, const DeconvolveJob& job, RunLog& log) {
  Inputs inputs;
  comm.together([&] { inputs = open_files(job, log); });
  if (inputs.reference) inputs.labels = read_labels(comm, *inputs.reference, job.cell_type_key, log);
  return inputs;
}

Tissue open_tissue(const Communicator& comm, const DeconvolveJob& job, const Inputs& inputs) {
  return {comm, inputs.spatial, inputs.samples, job.slice_key, job.spatial.size() == 1};
}

Fingerprint fingerprint_job(const DeconvolveJob& job, const Inputs& inputs, const Tissue& tissue) {
  const Communicator& comm = tissue.layout().comm();
  Fingerprint parts{
      {"spotwise's version", Runtime::version()},
      {"--preset", shown(job.settings.preset)},
      {"--cell-type-key", job.cell_type_key},
      {"--slice-key", job.slice_key},
      {"--layer", job.layer},
      {"the digest of the slices' names", digest({{"", fmt::format("{}", fmt::join(tissue.slices(), "\n"))}})}};
  for_each_setting(job.settings, [&](const SettingInfo& info, auto value) {
    parts[std::string("--") + info.name] = fmt::format("{}", shown(value));
  });
  std::vector<std::pair<std::string, std::filesystem::path>> files{
      {"--reference", job.reference}, {"--model", job.model}, {"--proportions", job.proportions}};
  for (std::size_t f = 0; f < inputs.samples.size(); ++f)
    files.emplace_back(fmt::format("spatial input {}", f + 1), inputs.samples[f].path);
  std::erase_if(files, [](const auto& file) { return file.second.empty(); });
  std::vector<std::string> prints;  // one rank looks, as nodes may disagree on a file's time
  comm.on_root([&] {
    for (const auto& file : files) prints.push_back(fingerprint_file(file.second));
  });
  prints = comm.gather_all(prints);
  for (std::size_t f = 0; f < files.size(); ++f) parts[files[f].first] = prints[f];
  return parts;
}

}  // namespace spotwise

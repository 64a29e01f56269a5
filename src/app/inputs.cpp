#include "app/inputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "data/slides.hpp"
#include "formats/input_files.hpp"
#include "formats/refuse_pipe.hpp"
#include "formats/text/position_reader.hpp"
#include "methods/calibrate/profiles.hpp"
#include "spotwise/context.hpp"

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
    for (Index k = 0; k < model.pooled.rows; ++k) model.pooled(k, static_cast<Index>(j)) = 0;
  }
  const std::string lack = fmt::format("the tissue lacks {} of the {} genes of {}, with {:.1f}% of the counts", missing,
                                       model.genes.size(), job.model.string(), 100 * missing_share);
  if (missing_share > most_missing_share) refuse("{}; learn a model for it with --reference", lack);
  if (missing > 0) log.warn(lack);
}

/// Where a file can be read in several ways, the labels or the other side's genes settle which.
void open_both_sides(const DeconvolveJob& job, Inputs& inputs, RunLog& log) {
  std::vector<Input> references;
  if (job.model.empty()) references = open_input(job.reference, job.layer, log);
  inputs.samples = job.samples.empty() ? name_paths(job.spatial) : read_sample_sheet(job.samples);
  std::vector<Input> readings = open_input(inputs.samples[0].path, job.layer, log);

  if (job.model.empty() && references[0].format == "table" && !job.labels.empty()) {
    inputs.reference = choose_reading(
        std::move(references), [&](const Input& input) { return count_labelled(input, job.labels); }, "labelled cells",
        log);
  } else if (job.model.empty()) {
    const auto shared_with_tissue = [&](const Input& input) {
      Index most = 0;
      for (const Input& tissue : readings) most = std::max(most, count_shared(input.genes, tissue.genes));
      return most;
    };
    inputs.reference = choose_reading(std::move(references), shared_with_tissue, "shared genes", log);
  }
  const GeneNames known =
      inputs.reference ? inputs.reference->genes : GeneNames{job.model.string(), inputs.model.value().shared_genes};
  const bool slices_given =
      !job.slice_key.empty() || (!job.positions.empty() && PositionReader(job.positions, "").has_slices());
  std::optional<GeneMatcher> matcher;
  for (const SampleEntry& sample : inputs.samples) {
    if (matcher) readings = open_input(sample.path, job.layer, log);
    Input& file = inputs.spatial.emplace_back(choose_reading(
        readings, [&](const Input& input) { return count_shared(known, input.genes); }, "shared genes", log));
    if (!slices_given) find_slides(file, log);
    if (!matcher) matcher.emplace(known, file.genes);
    matcher->add(file.genes);
    if (inputs.spatial.size() > 1) file.genes.lists.clear();
  }
  inputs.genes = matcher.value().shared();
}

void record_genes(const Input& input, const GeneMap& genes, RunLog& log) {
  const Index unshared = std::ranges::count(genes.columns, GeneMap::ignored);
  log.record(fmt::format(
      "{}: {} of {} features are shared genes, {} repeat the name of one and are added to it, and {} are left out",
      input.matrix.where, genes.num_columns, genes.columns.size(),
      std::ssize(genes.columns) - unshared - genes.num_columns, unshared));
}

Inputs open_files(const DeconvolveJob& job, RunLog& log) {
  for (const std::filesystem::path& table : {job.labels, job.positions, job.proportions}) refuse_pipe(table);
  Inputs inputs;
  if (!job.model.empty()) inputs.model = load_model(job.model);
  const Settings& settings = inputs.settings = inputs.model ? inputs.model->settings : job.settings;
  if (settings.pseudo.min_cells > settings.pseudo.max_cells) {
    refuse("--min-cells ({}) is above --max-cells ({})", settings.pseudo.min_cells, settings.pseudo.max_cells);
  }
  open_both_sides(job, inputs, log);
  if (inputs.reference) record_genes(*inputs.reference, inputs.genes.reference, log);
  for (std::size_t f = 0; f < inputs.spatial.size(); ++f) {
    const Input& file = inputs.spatial[f];
    record_genes(file, inputs.genes.tissue.of_file(f), log);
    if (file.read_positions || !job.positions.empty() || !job.proportions.empty() || settings.spatial.neighbours == 0)
      continue;
    refuse(
        "{} has no positions: not in obsm/spatial, in spatial/tissue_positions.csv, or in Visium HD barcodes. Give a "
        "table of "
        "spot, x and y with --positions, or learn with --spatial-neighbours 0",
        file.path);
  }
  const auto uses_layer = [&](const Input& file) { return file.matrix.name == "layers/" + job.layer; };
  if (!job.layer.empty() && !(inputs.reference && uses_layer(*inputs.reference)) &&
      std::ranges::none_of(inputs.spatial, uses_layer)) {
    refuse("no input has the layer '{}' that --layer names", job.layer);
  }
  if (inputs.model) match_model(job, inputs, log);
  return inputs;
}

}  // namespace

std::vector<std::string> Inputs::types() const {
  std::vector<std::string> names = model ? model->types : labels.own.levels;
  std::erase(names, "");
  return names;
}

Inputs inspect(const Communicator& comm, const DeconvolveJob& job, RunLog& log) {
  Inputs inputs;
  comm.together([&] { inputs = open_files(job, log); });
  require_same_files(comm, input_files(job, inputs));
  if (inputs.reference) inputs.labels = read_labels(comm, *inputs.reference, job.labels, job.cell_type_key, log);
  return inputs;
}

Tissue open_tissue(const Communicator& comm, const DeconvolveJob& job, const Inputs& inputs, RunLog& log) {
  Tissue tissue(comm, inputs.spatial, inputs.samples, {job.positions, job.slice_key, job.spatial.size() == 1});
  const Index unplaced =
      tissue.layout().total_rows() - comm.sum(std::ranges::count_if(tissue.own_spots(), &Spot::placed));
  if (unplaced == 0 || !job.proportions.empty() || inputs.settings.spatial.neighbours == 0) return tissue;
  if (unplaced == tissue.layout().total_rows()) {
    refuse("no spot of {} has a finite position; give them with --positions, or learn with --spatial-neighbours 0",
           inputs.spatial[0].path);
  }
  log.warn(fmt::format("{} spots have no position, and are fitted without neighbours", unplaced));
  return tissue;
}

std::vector<std::filesystem::path> input_files(const DeconvolveJob& job, const Inputs& inputs) {
  std::vector files{job.samples, job.labels, job.positions, job.model, job.proportions};
  std::erase(files, "");
  if (inputs.reference) std::ranges::copy(inputs.reference->files, std::back_inserter(files));
  for (const Input& input : inputs.spatial) std::ranges::copy(input.files, std::back_inserter(files));
  return files;
}

Fingerprint fingerprint_job(const DeconvolveJob& job, const Inputs& inputs, const Tissue& tissue) {
  const Communicator& comm = tissue.layout().comm();
  Fingerprint parts{
      {"spotwise's version", version()},
      {"--preset", shown(job.settings.preset)},
      {"--cell-type-key", job.cell_type_key},
      {"--slice-key", job.slice_key},
      {"--layer", job.layer},
      {"the digest of the slices' names", digest({{"", fmt::format("{}", fmt::join(tissue.slices(), "\n"))}})}};
  for_each_setting(job.settings, [&](const SettingInfo& info, auto value) {
    parts[std::string("--") + info.name] = fmt::format("{}", shown(value));
  });
  std::vector<std::pair<std::string, std::filesystem::path>> files{{"--labels", job.labels},
                                                                   {"--positions", job.positions},
                                                                   {"--model", job.model},
                                                                   {"--proportions", job.proportions}};
  const auto add_files = [&](const std::string& name, const Input& input) {
    for (std::size_t i = 0; i < input.files.size(); ++i)
      files.emplace_back(i == 0 ? name : fmt::format("{}'s file {}", name, i + 1), input.files[i]);
  };
  if (inputs.reference) add_files("--reference", *inputs.reference);
  for (std::size_t f = 0; f < inputs.spatial.size(); ++f)
    add_files(fmt::format("spatial input {}", f + 1), inputs.spatial[f]);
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

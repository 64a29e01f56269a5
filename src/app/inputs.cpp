#include "app/inputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "app/pool_sample.hpp"
#include "app/report/tissue_maps.hpp"
#include "base/error.hpp"
#include "base/session.hpp"
#include "data/annotated_data.hpp"
#include "data/in_tissue.hpp"
#include "data/profile_table.hpp"
#include "formats/input_files.hpp"
#include "formats/input_watch.hpp"
#include "formats/text/gene_list.hpp"
#include "formats/text/given_proportions.hpp"
#include "formats/text/group_table.hpp"
#include "formats/text/joined_tables.hpp"
#include "formats/text/label_table.hpp"
#include "formats/text/position_reader.hpp"
#include "formats/text/position_table.hpp"
#include "methods/study/sheet_design.hpp"
#include "pipeline/guided_reference.hpp"
#include "pipeline/settings.hpp"
#include "pipeline/study_tables.hpp"

namespace spotwise {
namespace {

void pool_input(const DeconvolveJob& job, const std::vector<SampleInfo>& all, std::size_t place,
                const InputOptions& options, Input& file, RunLog& log) {
  const Sample sample{all[place], file};
  TissueOptions placing{job.slice_key};
  if (!job.positions.empty()) {
    std::vector samples{sample};  // and the others' names, so that their rows are left alone
    for (const SampleInfo& other : all) samples.push_back({other, {}});
    use_position_table(Communicator(), job.positions, samples, placing, log);
  }
  static_cast<Dataset&>(file) = pool_sample(sample, placing, job.bin_size, options.spill, log);
  file.read_picture = nullptr;
}

/// The genes that the tissue's files are matched to. A table's side of genes is the one that the guide's names are on.
GeneNames genes_of_guide(TypeGuide& guide, const DeconvolveJob& job, const std::vector<Input>& readings, RunLog& log) {
  if (auto* profiles = std::get_if<Profiles>(&guide)) {
    *profiles = tidy_profiles(std::move(*profiles), transformed(readings, &Input::genes), log);
    return profiles->genes;
  }
  if (readings.size() == 1) return readings[0].genes;
  if (const auto* markers = std::get_if<Markers>(&guide)) {
    const GeneNames listed{"", {transformed(markers->pairs, [](const auto& pair) { return pair.second; })}};
    const auto marked = [&](const Input& input) { return count_shared(listed, input.genes); };
    return choose_reading(readings, marked, "markers", log).genes;
  }
  const auto placed = [&](const Input& input) {
    return job.positions.empty() ? 0 : find_name_column(job.positions, input).matches;
  };
  if (std::ranges::max(transformed(readings, placed)) == 0)
    refuse(
        "{} can be read in several ways, and nothing shows which are its genes; give --positions, or save it as h5ad",
        readings[0].source);
  return choose_reading(readings, placed, "placed spots", log).genes;
}

/// Where a file can be read in several ways, the labels or the other side's genes settle which.
void open_both_sides(const DeconvolveJob& job, bool alone, Inputs& inputs, RunLog& log) {
  const InputOptions options{job.layer, job.bin_size, job.slice_key, alone};
  std::vector<Input> references;
  if (!job.reference.empty()) references = open_input(job.reference, {.layer = job.layer, .spill = options.spill}, log);
  const SampleSheet sheet = list_samples(job);
  inputs.samples = sheet.samples;
  std::vector<Input> readings = open_input(sheet.paths[0], options, log);

  if (!references.empty() && references[0].format == "table" && !job.labels.empty()) {
    inputs.reference_file = choose_labelled(std::move(references), job, log);
  } else if (!references.empty()) {
    const auto shared_with_tissue = [&](const Input& input) {
      Index most = 0;
      for (const Input& tissue : readings) most = std::max(most, count_shared(input.genes, tissue.genes));
      return most;
    };
    inputs.reference_file = choose_reading(std::move(references), shared_with_tissue, "shared genes", log);
  }
  const GeneNames known = inputs.model   ? genes_of(*inputs.model)
                          : inputs.guide ? genes_of_guide(*inputs.guide, job, readings, log)
                                         : inputs.reference_file.genes;
  const bool slices_given = !job.slice_key.empty() || (!job.positions.empty() && names_slices(job.positions));
  std::optional<GeneMatcher> matcher;
  for (const std::filesystem::path& path : sheet.paths) {
    if (!inputs.spatial.empty()) readings = open_input(path, options, log);
    Input& file = inputs.spatial.emplace_back(choose_reading(
        readings, [&](const Input& input) { return count_shared(known, input.genes); }, "shared genes", log));
    if (!slices_given) find_slides(file, log, [&] { return read_aggregation(file); });
    blank_spots_outside_tissue(file, log);
    if (file.binned && !job.positions.empty())
      refuse("{} lists transcripts, so it has no use for --positions", file.source);
    if (job.bin_size > 0 && !file.binned) pool_input(job, sheet.samples, inputs.spatial.size() - 1, options, file, log);
    if (!matcher && !learns_types(job)) matcher.emplace(known, file.genes);  // such types have no genes yet
    if (matcher) matcher->add(file.genes);
    if (inputs.spatial.size() > 1) drop_gene_names(file, options);
  }
  if (matcher) inputs.genes = matcher->shared();
}

void record_genes(const Input& input, const GeneMap& genes, RunLog& log) {
  const Index unshared = std::ranges::count(genes.columns, GeneMap::ignored);
  log.record(fmt::format(
      "{}: {} of {} features are shared genes, {} repeat the name of one and are added to it, and {} are left out",
      input.matrix.where, genes.num_columns, genes.columns.size(),
      std::ssize(genes.columns) - unshared - genes.num_columns, unshared));
}

Inputs open_files(const DeconvolveJob& job, bool alone, RunLog& log) {
  if (count_type_sources(job) != 1) {
    refuse(
        "give {}one of --reference (labelled single cells), --profiles (each type's mean counts), --markers (each "
        "type's genes), --types (only their number) and --model (an earlier run's)",
        count_type_sources(job) > 1 ? "only " : "");
  }
  if (job.spatial.empty() == job.samples.empty()) refuse("give either --spatial or --samples (see --help)");
  const InputWatch watch;
  for (const std::filesystem::path& table : {job.labels, job.positions, job.proportions, job.profiles, job.markers})
    note_input(table);
  if (job.bin_size != 0) check_bin_size(job.bin_size);
  Inputs inputs;
  if (!job.model.empty()) inputs.model = load_model(job.model);
  if (!job.profiles.empty()) inputs.guide = read_profiles(job.profiles);
  if (!job.markers.empty()) inputs.guide = read_markers(job.markers);
  if (job.types != 0) inputs.guide = job.types;
  inputs.settings = inputs.model ? inputs.model->settings : job.settings;
  if (!inputs.model) check_options(inputs.settings);
  inputs.settings.genes.excluded = read_gene_lists(inputs.settings.genes.excluded);
  open_both_sides(job, alone, inputs, log);
  std::vector<std::string> matrices{inputs.reference_file.matrix.name};
  if (!job.reference.empty()) record_genes(inputs.reference_file, inputs.genes.reference, log);
  for (std::size_t f = 0; f < inputs.spatial.size(); ++f) {
    if (!learns_types(job)) record_genes(inputs.spatial[f], inputs.genes.tissue.of_file(f), log);
    matrices.push_back(inputs.spatial[f].matrix.name);
  }
  require_layer(job.layer, matrices);
  if (inputs.model) std::ignore = bind_genes(*inputs.model, inputs.genes, log);
  note_input(job.type_groups);
  inputs.files = watch.listed();
  return inputs;
}

TissueReader join_tissue(const Context& context, const DeconvolveJob& job, const Inputs& inputs, Index spare_ranks) {
  const Call call(context);
  std::vector<Sample> samples = inputs.tissue();
  const bool pooled = job.bin_size > 0;  // the squares have their slices and positions already
  TissueOptions options{pooled ? "" : job.slice_key, job.spatial.size() == 1};
  options.spare_ranks = spare_ranks;
  if (!job.positions.empty() && !pooled) use_position_table(call.comm(), job.positions, samples, options, call.log());
  return {call.comm(), std::move(samples), options};
}

}  // namespace

std::vector<Sample> Inputs::tissue() const {
  std::vector<Sample> all;
  all.reserve(samples.size());
  for (std::size_t s = 0; s < samples.size(); ++s) all.push_back({samples[s], spatial[s]});
  return all;
}

SampleSheet list_samples(const DeconvolveJob& job) {
  return job.samples.empty() ? name_paths(job.spatial) : read_sample_sheet(job.samples);
}

Input choose_labelled(std::vector<Input> readings, const DeconvolveJob& job, RunLog& log) {
  const auto labelled = [&](const Input& input) { return find_name_column(job.labels, input).matches; };
  return choose_reading(std::move(readings), labelled, "labelled cells", log);
}

Reference label_reference(const Context& context, Dataset cells, const DeconvolveJob& job) {
  if (job.labels.empty()) return make_reference(context, std::move(cells), job.cell_type_key, job.batch_key);
  const Call call(context);
  Labels labels = read_label_table(call.comm(), cells, job.labels, job.cell_type_key, call.log());
  const std::vector tables{columns_of_table(call.comm(), cells, job.labels), columns_of(call.comm(), cells)};
  Factor batches = find_batches(call.comm(), tables, job.batch_key, call.log());
  return {std::move(cells), std::move(labels), std::move(batches)};
}

Inputs inspect(const Context& context, const DeconvolveJob& job) {
  const Call call(context);
  Inputs inputs;
  call.comm().together([&] { inputs = open_files(job, context.ranks() == 1, call.log()); });
  require_same_files(call.comm(), inputs.files);
  const InputWatch watch(inputs.files);
  if (!job.reference.empty()) inputs.reference = label_reference(context, inputs.reference_file, job);
  if (learns_types(job)) {
    const TissueReader tissue = join_tissue(context, job, inputs, 0);
    inputs.reference = guided_reference(inputs.guide.value(), tissue, inputs.settings, call.log());
    inputs.genes = tissue.match(inputs.reference->cells.genes);
  } else if (inputs.guide) {
    inputs.reference = stand_in_reference(call.comm(), std::get<Profiles>(*inputs.guide), TypeOrigin::profiles);
  }
  inputs.guide.reset();
  inputs.reference_file.genes.lists.clear();
  call.comm().together([&] {
    inputs.type_groups =
        job.type_groups.empty() ? job.details.type_groups : read_type_groups(job.type_groups, types_of(inputs.types()));
  });
  return inputs;
}

Design read_design(const Context& context, const AtlasJob& job) {
  const Call call(context);
  if (job.deconvolution.spatial.empty() == job.deconvolution.samples.empty())
    refuse("give either --spatial or --samples (see --help)");
  Design design;
  call.comm().together([&] { design = make_design(list_samples(job.deconvolution).samples, job.options); });
  return design;
}

Request make_request(const DeconvolveJob& job, const Inputs& inputs, std::optional<StudyOptions> study, RunLog& log) {
  Request request{inputs.types(), inputs.genes, inputs.settings, job.details, job.split_counts, std::move(study)};
  request.details.type_groups = inputs.type_groups;
  if (!job.proportions.empty()) {
    request.read_given = [&](const TissueReader& tissue) {
      return read_given_proportions(job.proportions, tissue, types_of(inputs.types()), log);
    };
  }
  request.wants_layers = job.write_layers;
  request.memory_limit = job.memory_limit;
  request.sink_bytes = map_bytes;
  constexpr Index tables_in_limit = 16;  // of a tile's size, which leaves half of the limit for all else
  if (job.memory_limit > 0)
    request.space.tile_bytes = std::min(request.space.tile_bytes, job.memory_limit / tables_in_limit);
  request.space.stash = std::make_shared<Stash>(request.space.held_bytes());
  return request;
}

TissueReader open_tissue(const Context& context, const DeconvolveJob& job, const Inputs& inputs,
                         const Request& request) {
  return join_tissue(context, job, inputs, request.count_spare_ranks(count_spots(inputs.tissue()), context.ranks()));
}

Fingerprint fingerprint_job(const DeconvolveJob& job, const Inputs& inputs, const TissueReader& tissue) {
  const Communicator& comm = tissue.layout().comm();
  Fingerprint parts{
      {"spotwise's version", version()},
      {"--preset", shown(job.settings.preset)},
      {"--cell-type-key", job.cell_type_key},
      {"--batch-key", job.batch_key},
      {"--slice-key", job.slice_key},
      {"--layer", job.layer},
      {"--exclude-genes", fmt::format("{}", fmt::join(inputs.settings.genes.excluded, " "))},
      {"--bin-size", fmt::format("{}", job.bin_size)},
      {"--types", std::to_string(job.types)},
      {"the digest of the slices' names", digest({{"", fmt::format("{}", fmt::join(tissue.slices(), "\n"))}})}};
  for_each_setting(job.settings, [&](const SettingInfo& info, auto value) {
    parts[std::string("--") + info.name] = fmt::format("{}", shown(value));
  });
  // One file may play several parts.
  std::map<std::filesystem::path, std::string> names;
  for (std::size_t n = 0; n < inputs.files.size(); ++n) names[inputs.files[n]] = name_input(n);
  for (const auto& [option, file] : {std::pair("--labels", job.labels), std::pair("--positions", job.positions),
                                     std::pair("--proportions", job.proportions), std::pair("--model", job.model),
                                     std::pair("--profiles", job.profiles), std::pair("--markers", job.markers)})
    parts[option] = names[file];
  for (std::size_t s = 0; s < inputs.spatial.size(); ++s)
    parts[fmt::format("the matrix of sample {}", s + 1)] = names[inputs.spatial[s].matrix_file];

  std::vector<std::string> prints(inputs.files.size());  // one rank looks, as nodes may disagree on a file's time
  comm.on_root([&] { std::ranges::transform(inputs.files, prints.begin(), fingerprint_input); });
  prints = comm.gather_all(comm.is_root() ? prints : std::vector<std::string>());
  for (std::size_t n = 0; n < prints.size(); ++n) parts[name_input(n)] = prints[n];
  // The groups leave the checkpoint as it is, and a finished job's record has them in full.
  if (inputs.files.back() == job.type_groups) parts.erase(names[job.type_groups]);
  return parts;
}

}  // namespace spotwise

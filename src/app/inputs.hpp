#pragma once
#include "data/match_genes.hpp"
#include "formats/checkpoint.hpp"
#include "formats/input.hpp"
#include "formats/text/sample_sheet.hpp"
#include "pipeline/plan.hpp"
#include "spotwise/jobs.hpp"

namespace spotwise {

/// A job's files, open and matched. It has a reference, or else a model.
struct Inputs {
  std::optional<Reference> reference;
  Input reference_file;  ///< Without its genes' names.
  std::optional<Model> model;
  std::optional<TypeGuide> guide;                  ///< Until the reference is made from it.
  Settings settings;                               ///< The job's, or the model's.
  std::map<std::string, std::string> type_groups;  ///< The table's, or the job's own.
  std::vector<SampleInfo> samples;
  std::vector<Input> spatial;  ///< For each of those. Only the first keeps its genes' names.
  SharedGenes genes;
  std::vector<std::filesystem::path> files;  ///< All that the job reads, or would if they were there. Some are folders.

  [[nodiscard]] TypeSource types() const { return reference ? TypeSource(&*reference) : TypeSource(&*model); }
  [[nodiscard]] std::vector<Sample> tissue() const;
};

[[nodiscard]] inline bool learns_types(const DeconvolveJob& job) { return !job.markers.empty() || job.types != 0; }
/// Of which a job needs one.
[[nodiscard]] inline Index count_type_sources(const DeconvolveJob& job) {
  return std::ranges::count(
      std::array{job.reference.empty(), job.model.empty(), job.profiles.empty(), job.markers.empty(), job.types == 0},
      false);
}

/// The job's sheet, or one for its bare paths. Not collective.
[[nodiscard]] SampleSheet list_samples(const DeconvolveJob& job);

/// The reading whose cells the job's table of labels names. Not collective.
[[nodiscard]] Input choose_labelled(std::vector<Input> readings, const DeconvolveJob& job, RunLog& log);
/// From that table, or from its own column. Collective.
[[nodiscard]] Reference label_reference(const Context& context, Dataset cells, const DeconvolveJob& job);

/// Refuses whatever can be refused from the files' structure, before any long work. Collective.
[[nodiscard]] Inputs inspect(const Context& context, const DeconvolveJob& job);

/// From the job's sheet. Collective.
[[nodiscard]] Design read_design(const Context& context, const AtlasJob& job);

/// The job and the inputs must outlive it.
[[nodiscard]] Request make_request(const DeconvolveJob& job, const Inputs& inputs, std::optional<StudyOptions> study,
                                   RunLog& log);

/// Collective.
[[nodiscard]] TissueReader open_tissue(const Context& context, const DeconvolveJob& job, const Inputs& inputs,
                                       const Request& request);

/// Collective.
[[nodiscard]] Fingerprint fingerprint_job(const DeconvolveJob& job, const Inputs& inputs, const TissueReader& tissue);

}  // namespace spotwise

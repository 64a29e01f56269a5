#pragma once
#include <filesystem>

#include "spotwise/spotwise.hpp"

// Whole jobs: on files, as the commands run them, and on objects, as Python and R do.
namespace spotwise {

/// An h5ad file, laid out as docs/formats.md says. The file is replaced only once the new one is whole. These two must
/// not run beside other calls to HDF5.
void save_model(const Model& model, const std::filesystem::path& file);
/// @throws InputError if the file is not a whole model of a known format version.
[[nodiscard]] Model load_model(const std::filesystem::path& file);

/// From tables as docs/without-cells.md describes them.
[[nodiscard]] Profiles read_profiles(const std::filesystem::path& file);
[[nodiscard]] Markers read_markers(const std::filesystem::path& file);

/// Where a command's results go.
struct Destination {
  std::filesystem::path folder;
  bool overwrite = false;  ///< Allows replacing any file of a result's name, and removing another job's results.
};

struct DeconvolveJob {
  std::filesystem::path reference;
  std::filesystem::path labels;  ///< A table, in place of the reference's own.
  std::filesystem::path model;   ///< A saved model, in place of the reference and the settings.
  std::vector<std::filesystem::path> spatial;
  std::filesystem::path samples;      ///< A sample sheet, in place of `spatial`.
  std::filesystem::path positions;    ///< A table, in place of the tissue's own.
  std::filesystem::path proportions;  ///< For a study, a table that takes the deconvolution's place.
  std::filesystem::path type_groups;  ///< A table, in place of those in `details`.
  Destination out;
  std::string cell_type_key = "cell_type";
  std::string slice_key;  ///< If empty, a column named "slice" is used where there is one.
  std::string layer;      ///< If empty, the counts are looked for.
  double bin_size = 0;    ///< Unless it is zero, spots are pooled into squares of this side, in their positions' unit.
  Settings settings;      ///< Its excluded genes may also name files that list some.
  DetailOptions details;
  bool split_counts = false;  ///< Write each type's share of the counts.
  bool resume = false;        ///< Go on from the checkpoint in `out`, if there is one.
  Index memory_limit = 0;     ///< Bytes a rank; if zero, the system's limits apply.
  bool write_csv = true;
  bool write_layers = true;  ///< Of result.h5ad: the intervals, the fractions of RNA, and the two estimates behind X.
  std::string batch_key;     ///< The reference's column of batches. If empty, the usual ones are used.
  // Any one of these takes the reference's place.
  std::filesystem::path profiles{};
  std::filesystem::path markers{};
  Index types = 0;
};

struct AtlasJob {
  DeconvolveJob deconvolution;  ///< With a sample sheet, unless it tests regions. Its seed is the whole job's.
  StudyOptions options;
};

struct DsectionJob {
  std::filesystem::path expression;
  std::filesystem::path proportions;
  Destination out;
  BulkOptions options;
  std::filesystem::path samples{};  ///< A sheet, in place of the rows in `options`.
};

/// Each writes the files of its command, or leaves the results in that folder as they were.
/// @throws InputError on a fault in the files or options, or if the job cannot fit its memory.
void run(const Context& context, const DeconvolveJob& job);
void run(const Context& context, const AtlasJob& job);
void run(const Context& context, const DsectionJob& job);

/// A job on objects in memory, in one process. It has a reference, a guide or a model.
struct ObjectJob {
  /// The columns of obs that say to which sample, condition and donor each spot belongs.
  struct StudyKeys {
    std::string sample;  ///< If empty, each object is a sample.
    std::string condition;
    std::string replicate;  ///< If empty, a column of one of the usual names is used.
  };

  std::vector<AnnotatedData> tissue;  ///< Each is named by its source.
  std::optional<AnnotatedData> reference;
  const Model* model = nullptr;
  /// The command's, with "cell-type-key", "batch-key", "slice-key" and "layer", but none that names a file.
  NamedOptions options;
  std::optional<StudyKeys> study;  ///< With these it does what `atlas` does, and otherwise what `deconvolve` does.
  std::optional<Fractions> proportions;  ///< For a study: types and values, in place of deconvolving.
  std::map<std::string, std::string> type_groups{};
  bool split_counts = false;  ///< Not for a study.
  std::optional<TypeGuide> guide{};
};

/// What the report shows beside its maps, as JSON that can be stored with an object. Any may be empty.
struct ReportViews {
  std::string fit;
  std::string expression;
  std::string colocation{};
};

/// Every output that a job on objects can have, without values.
[[nodiscard]] Outputs known_outputs();

using Fact = std::variant<std::string, double, std::vector<std::string>, std::map<std::string, std::string>,
                          std::map<std::string, std::vector<std::string>>>;

struct ObjectResults {
  std::optional<Model> model;  ///< If it can be applied again.
  std::vector<std::string> types;
  std::vector<std::string> groups;
  Outputs outputs;                    ///< Of all spots, object after object.
  std::map<std::string, Fact> facts;  ///< Of the diagnosis, under the names that docs/python.md lists.
  SplitCounts split;
  std::map<std::string, DataFrame> tables;  ///< Under their files' names, without ".tsv".
  ReportViews views;
  std::string design{};  ///< Of a study, in one line.
  /// Each object's, if it gave none and its columns or barcodes have them. Otherwise they are empty.
  std::vector<Positions> found_positions{};
};

[[nodiscard]] ObjectResults run(const Context& context, const ObjectJob& job);

/// Likewise for `dsection`, which has only tables, views and a design. Any `samples` have a row for each.
[[nodiscard]] ObjectResults run(const Context& context, const BulkTable& expression, const BulkTable& prior,
                                const NamedOptions& options, const std::optional<Annotations>& samples = {});

/// Spots that have their fractions, for the report's maps.
struct MappedSpots {
  std::vector<std::string> names;
  Positions positions;
  std::vector<std::string> types;
  Outputs outputs;  ///< Those that are mapped. It needs "fractions", "counts", "misfit" and "slice".
};

/// The text of report.html.
[[nodiscard]] std::string render_report(const Context& context, std::optional<MappedSpots> spots,
                                        const ReportViews& views, const std::vector<std::string>& warnings);

}  // namespace spotwise

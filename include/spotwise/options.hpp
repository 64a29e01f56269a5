#pragma once
#include <map>

#include "spotwise/types.hpp"

// What can be set. docs/usage.md and docs/expression.md explain each option, under its name on the command line.
namespace spotwise {

enum class GeneSelection { dropout, anova };

struct GeneOptions {
  GeneSelection selection = GeneSelection::dropout;
  Index top_genes = 1000;               ///< The best of the reference by `selection`.
  Index marker_genes = 1000;            ///< Added to those.
  bool tissue_dropout_too = false;      ///< A dropout gene must also be among the tissue's top, as in the paper.
  std::vector<std::string> excluded{};  ///< Names and patterns, as --exclude-genes takes them, but no files.
};

struct MixedModelOptions {
  Index steps = 100;
  Index genes = 320;       ///< The most informative ones, which alone decide the mixtures.
  double shift_sd = 0.25;  ///< How far a type's log share of a gene may differ between reference and tissue.
};

struct CalibrationOptions {
  MixedModelOptions mixed;
  Index clusters = 20;
  double platform_sd = 0.3;  ///< The spread of log gene efficiencies that counts as half a platform effect.
  Index spillover_rounds = 2;
  double depth_weight = 0.45;  ///< How much say the spots' depths have in the cells' sizes.
  Index profile_rounds = 3;    ///< Of refining the profiles on the spots.
};

struct PseudoOptions {
  Index spots = 10000;  ///< For the default's encoder. Its GCN gets about half as many more, or twice as many bins.
  Index min_cells = 2;
  Index max_cells = 30;
  double rare_share = 0.2;  ///< Types with less of the cells than this trade places in a twin.
};

struct SpatialEdgeOptions {
  Index neighbours = 6;  ///< A spot on a hexagonal array touches six others. Zero gives no edges.
  /// The longest edge, in a slice's typical distance to a nearest spot, so that gaps in the tissue stay gaps.
  double longest_pitches = 1.5;

  bool operator==(const SpatialEdgeOptions&) const = default;
};

enum class Embedding { autoencoder, svd };

struct EmbeddingOptions {
  Embedding method = Embedding::autoencoder;
  Index width = 64;
  Index epochs = 3;  ///< Passes over the spots, by either method.
  Index batch_size = 300;
  double learning_rate = 1e-3;
  double weight = 0.4;  ///< Its spread beside the residuals of a spot's fit; 0 leaves the encoder out.
};

struct GcnOptions {
  Index hidden_width = 16;
  Index epochs = 80;
  Index patience = 10;  ///< Training stops after this many epochs without a better validation loss.
  double learning_rate = 0.05;
  double weight_decay = 0.002;
  double validation_share = 0.1;
  double test_share = 0.1;
};

/// What applies a graph's matrix: our Kokkos kernel with a halo exchange, or PETSc's MatMatMult.
enum class OperatorKind { kernel, petsc };

enum class Preset { standard, paper };

/// Everything that shapes the result, with the default preset's values.
struct Settings {
  Preset preset = Preset::standard;
  std::uint64_t seed = 0;
  Index cells_per_type = 500;
  Index sample_spots = 5000;
  GeneOptions genes;
  CalibrationOptions calibration;
  Index solve_steps = 20;
  PseudoOptions pseudo;
  EmbeddingOptions embedding;
  SpatialEdgeOptions spatial;
  Index mutual_neighbours = 100;
  GcnOptions gcn;
  double gcn_weight = 0.65;
  OperatorKind graph_operator = OperatorKind::kernel;
  Index unknown_types = -1;  ///< How many types that the reference lacks to learn; -1 for those that are sure.
};

[[nodiscard]] Settings preset_settings(Preset preset);

/// What a row of the tissue is. Cells get labels beside their fractions.
enum class Mode { automatic, spots, cells };

/// What is worked out from the fractions. None of it changes them.
struct DetailOptions {
  Mode mode = Mode::automatic;                     ///< That means cells if every sample is known to be segmented.
  Index niches = 8;                                ///< At most. Zero skips them, and the types' colocation.
  std::string cells_per_spot;                      ///< Their mean number, or the column of obs that counts each spot's.
  std::map<std::string, std::string> type_groups;  ///< A type without a group here is one of its own.
};

/// How a sweep moves the proportions. Both leave the same posterior.
enum class Sampler {
  slice,       ///< Slice sampling of the ratios of pairs of types.
  metropolis,  ///< DSection's original: one Dirichlet proposal around each sample's proportions.
};

struct MoveOptions {
  Sampler sampler = Sampler::slice;
  double transition_weight = 100;  ///< DSection's wp: the proposal's concentration.
  /// A sweep costs the square of the types that it moves at once. More than these are moved in turn, in groups that are
  /// drawn anew for each sweep. Only for the slice sampler.
  Index joint_types = 1000;
  Index slice_passes = 3;  ///< Over the types, in each sweep.
};

struct SamplingOptions {
  static constexpr Index default_draw_multiple = 8;

  MoveOptions moves;
  Index chains = 4;
  Index burn_in = 500;
  Index draws = 1500;
  /// Chains that fall short of the two bounds below go on for twice as many draws, with all earlier ones as burn-in,
  /// up to this many. Zero stands for `default_draw_multiple` times `draws`.
  Index max_draws = 0;
  double most_r_hat = 1.01;
  double least_effective_draws = 100;
  std::uint64_t seed = 0;

  [[nodiscard]] Index draw_limit() const { return max_draws > 0 ? max_draws : default_draw_multiple * draws; }
};

/// What a study's columns are, where their names and types would not say it.
struct ColumnOptions {
  std::string replicate_key{};  ///< The samples' column of donors, or "sample"; if empty, one of the usual names.
  std::vector<std::string> numeric{};      ///< Those that hold a measure,
  std::vector<std::string> categorical{};  ///< and those that name groups.
  /// Of the tested column. A contrast is a later one less an earlier one. Without these, the order is the samples'.
  std::vector<std::string> levels{};
};

/// For the expression of each type in a spatial study.
struct StudyOptions {
  std::string baseline;  ///< The condition that the others are compared with; if empty, all pairs are.
  /// The samples' column to test, in place of their conditions. Numbers give a slope, unless there is a baseline.
  std::string contrast{};
  std::vector<std::string> covariates{};  ///< Their columns to adjust for.
  std::string region_key{};               ///< A column of obs to test within the replicates, in place of any of those.
  Index tiles = 100;                      ///< Into which a replicate's spots are pooled by composition.
  double prior_weight = 100;
  SamplingOptions sampling{.moves = {.joint_types = 12, .slice_passes = 2},
                           .chains = 2,
                           .burn_in = 300,
                           .draws = 300,
                           .most_r_hat = 1.1,
                           .least_effective_draws = 10};
  ColumnOptions columns{};
};

/// For DSection on bulk samples.
struct BulkOptions {
  double prior_weight = 10;  ///< DSection's w0.
  SamplingOptions sampling;
  bool manual_test = false;  ///< DSection's original t-test in place of the calibrated ones.
  bool unconstrained =
      false;  ///< DSection's original model, in which expression may be negative although the data are not.
  /// A sheet's rows, one for each sample in order, by its columns' names. They give the tests' replicates and pairing.
  std::vector<std::map<std::string, std::string>> samples{};
  std::vector<std::string> covariates{};  ///< Its columns to adjust the tests for.
  ColumnOptions columns{};
};

/// Options as the commands name and spell them, without the dashes in front: {{"seed", "1"}, {"preset", "paper"}}.
/// The entries of "exclude-genes" have a line each.
using NamedOptions = std::map<std::string, std::string>;

/// These throw an InputError on an unknown name, a value out of range, or an option that would have no effect.
[[nodiscard]] Settings parse_settings(const NamedOptions& options);
[[nodiscard]] BulkOptions parse_bulk_options(const NamedOptions& options);
/// These remove those that they take, and leave the others for parse_settings().
[[nodiscard]] DetailOptions take_detail_options(NamedOptions& options);
[[nodiscard]] StudyOptions take_study_options(NamedOptions& options);

}  // namespace spotwise

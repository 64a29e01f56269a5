#pragma once
#include <algorithm>
#include <functional>

#include "data/unknown_names.hpp"
#include "spotwise/options.hpp"

namespace spotwise {

/// A setting as the command line and run.json show it.
struct SettingInfo {
  enum class Scope { both, standard, paper };

  const char* name;
  const char* help;
  double lowest = 0;
  double highest = 0;
  Scope scope = Scope::both;
  /// The first format of model.h5ad that stores it. Older models get `before`, the value that says what they did.
  Index since = 1;
  double before = 0;

  [[nodiscard]] bool applies_to(Preset preset) const {
    return scope == Scope::both || (scope == Scope::paper) == (preset == Preset::paper);
  }
};

template <class Enum>
using Choices = std::map<std::string, Enum>;

inline Choices<Preset> choices(Preset /*kind*/) { return {{"default", Preset::standard}, {"paper", Preset::paper}}; }
inline Choices<GeneSelection> choices(GeneSelection /*kind*/) {
  return {{"dropout", GeneSelection::dropout}, {"anova", GeneSelection::anova}};
}
inline Choices<Embedding> choices(Embedding /*kind*/) {
  return {{"autoencoder", Embedding::autoencoder}, {"svd", Embedding::svd}};
}
inline Choices<Mode> choices(Mode /*kind*/) {
  return {{"auto", Mode::automatic}, {"spots", Mode::spots}, {"cells", Mode::cells}};
}
inline Choices<TypeOrigin> choices(TypeOrigin /*kind*/) {
  return {{"cells", TypeOrigin::cells},
          {"profiles", TypeOrigin::profiles},
          {"markers", TypeOrigin::markers},
          {"number", TypeOrigin::number}};
}
inline Choices<Sampler> choices(Sampler /*kind*/) {
  return {{"slice", Sampler::slice}, {"metropolis", Sampler::metropolis}};
}
inline Choices<OperatorKind> choices(OperatorKind /*kind*/) {
  return {{"kernel", OperatorKind::kernel}, {"petsc", OperatorKind::petsc}};
}

/// An enumerator's name, or any other setting's own value.
template <class T>
auto shown(T value) {
  if constexpr (std::is_enum_v<T>) {
    const Choices<T> all = choices(value);
    return std::find_if(all.begin(), all.end(), [&](const auto& choice) { return choice.second == value; })->first;
  } else {
    return value;
  }
}

/// Calls `visit(info, member)` for each setting but the preset. `s` is a Settings, const or not.
template <class AnySettings, class Visit>
void for_each_setting(AnySettings& s, const Visit& visit) {
  using Info = SettingInfo;
  constexpr auto standard = Info::Scope::standard;
  visit(Info{"seed", "Seed of every random draw", 0, 1e15}, s.seed);
  visit(Info{"cells-per-type", "Reference cells kept of each type", 1, 1e6}, s.cells_per_type);
  visit(Info{"sample-spots", "Spots to learn from", 100, 1e7, standard}, s.sample_spots);
  visit(Info{"gene-selection", "How the top genes are ranked"}, s.genes.selection);
  visit(Info{"top-genes", "Genes taken from that ranking", 0, 1e6}, s.genes.top_genes);
  visit(Info{"marker-genes", "Marker genes added to them", 0, 1e6}, s.genes.marker_genes);
  visit(Info{"unknown-types", "Types that the reference lacks, to learn from the tissue; -1 for those that are sure",
             -1, most_unknown_types, standard, 3},
        s.unknown_types);
  visit(Info{"calibration-steps", "Steps of each fit of the mixed model", 1, 1e5, standard}, s.calibration.mixed.steps);
  visit(Info{"calibration-genes", "Genes that decide its mixtures", 10, 1e4, standard, 2}, s.calibration.mixed.genes);
  visit(Info{"clusters", "Clusters of spots that it is fitted to", 1, 100, standard, 2}, s.calibration.clusters);
  visit(Info{"shift-sd", "How far a type's log profile may shift", 0, 2, standard, 2}, s.calibration.mixed.shift_sd);
  visit(Info{"platform-sd", "The spread that counts as half a platform effect", 0.01, 100, standard, 2},
        s.calibration.platform_sd);
  visit(Info{"leak-rounds", "Rounds of finding spillover between types, in spots of whole cells", 0, 100, standard, 2},
        s.calibration.spillover_rounds);
  visit(Info{"profile-rounds", "Rounds of refining the profiles on the spots", 0, 100, standard, 3},
        s.calibration.profile_rounds);
  visit(Info{"depth-weight", "The say of the spots' depths in the cells' sizes", 0, 1, standard, 2},
        s.calibration.depth_weight);
  visit(Info{"solve-steps", "Steps of each spot's likelihood fit", 1, 1e5, standard}, s.solve_steps);
  visit(Info{"pseudo-spots", "Pseudo-spots to train on", 10, 1e7}, s.pseudo.spots);
  visit(Info{"min-cells", "Fewest cells in a pseudo-spot", 1, 1e4}, s.pseudo.min_cells);
  visit(Info{"max-cells", "Most cells in a pseudo-spot", 1, 1e4}, s.pseudo.max_cells);
  visit(Info{"rare-share", "Types rarer than this trade places in the twin tissue", 0, 1, standard, 2},
        s.pseudo.rare_share);
  visit(Info{"embedding", "How genes become features"}, s.embedding.method);
  visit(Info{"embedding-width", "Features a spot", 1, 4096}, s.embedding.width);
  visit(Info{"embedding-epochs", "Passes over the spots to learn them", 1, 1e4}, s.embedding.epochs);
  visit(Info{"batch-size", "Spots in each of the embedding's steps", 1, 1e5}, s.embedding.batch_size);
  visit(Info{"embedding-rate", "The autoencoder's learning rate", 1e-9, 1}, s.embedding.learning_rate);
  visit(Info{"embedding-weight", "The embedding's weight in the encoder; 0 for no encoder", 0, 10, standard, 2, 1},
        s.embedding.weight);
  visit(Info{"spatial-neighbours", "Nearest spots to link; 0 for no spatial edges", 0, 100}, s.spatial.neighbours);
  visit(Info{"spatial-reach", "Longest spatial edge, in spot pitches", 0.1, 100}, s.spatial.longest_pitches);
  visit(Info{"mutual-neighbours", "The k of the edges between real and pseudo-spots", 0, 1e4, Info::Scope::paper},
        s.mutual_neighbours);
  visit(Info{"hidden-width", "Width of the GCN's hidden layers", 1, 4096}, s.gcn.hidden_width);
  visit(Info{"epochs", "Most epochs of the GCN", 1, 1e6}, s.gcn.epochs);
  visit(Info{"patience", "Epochs without gain before it stops", 1, 1e6}, s.gcn.patience);
  visit(Info{"learning-rate", "The GCN's learning rate", 1e-9, 1}, s.gcn.learning_rate);
  visit(Info{"weight-decay", "The GCN's weight decay", 0, 1}, s.gcn.weight_decay);
  visit(Info{"validation-share", "Share of the pseudo-spots that stops training", 0, 1}, s.gcn.validation_share);
  visit(Info{"test-share", "Share of the pseudo-spots that scores it", 0, 1}, s.gcn.test_share);
  visit(Info{"gcn-weight", "The GCN's share of the answer; the rest is the likelihood's", 0, 1, standard},
        s.gcn_weight);
  visit(Info{"operator", "What applies the graph: our kernel, or PETSc"}, s.graph_operator);
}

/// Likewise for the chains of a StudyOptions or a BulkOptions. A --max-draws of zero is one that was not given.
template <class AnyOptions, class Visit>
void for_each_sampling_setting(AnyOptions& o, const Visit& visit) {
  using Info = SettingInfo;
  constexpr bool of_study = std::is_same_v<std::remove_const_t<AnyOptions>, StudyOptions>;
  if constexpr (of_study) visit(Info{"tiles", "Pools of like spots in each replicate", 2, 10'000}, o.tiles);
  visit(Info{"w0", "Confidence in the prior proportions", 1e-3, 1e9}, o.prior_weight);
  visit(Info{"chains", "Independent chains", 1, 1000}, o.sampling.chains);
  visit(Info{"burn-in", "Sweeps that a chain discards, B", 0, 1e8}, o.sampling.burn_in);
  visit(Info{"draws", "Sweeps that it keeps, S", 4, 1e8}, o.sampling.draws);
  visit(Info{"max-draws", "Draws double up to this until the chains converge", 0, 1e9}, o.sampling.max_draws);
  if constexpr (!of_study) {
    visit(Info{"wp", "Concentration of the Metropolis proposals", 1, 1e6}, o.sampling.moves.transition_weight);
    visit(Info{"seed", "Seed of every random draw", 0, 1e15}, o.sampling.seed);
  }
}

template <class AnyOptions, class Visit>
void for_each_detail_setting(AnyOptions& o, const Visit& visit) {
  visit(SettingInfo{"mode", "Cells get labels beside their fractions; auto goes by the input"}, o.mode);
  visit(SettingInfo{"niches", "Kinds of neighbourhood to find; 0 for none", 0, 200}, o.niches);
}

/// With the numbers of sweeps that go with it.
[[nodiscard]] SamplingOptions sampling_with(Sampler sampler);

/// Empty if `text` is a number within the bounds, and otherwise the reason to refuse it.
[[nodiscard]] std::string fault_of_number(const std::string& text, double lowest, double highest);

/// These refuse values that are out of range, or at odds with each other.
void check_options(const Settings& settings);
void check_options(const DetailOptions& options);
void check_options(const StudyOptions& options);
void check_options(const BulkOptions& options);

using WasGiven = std::function<bool(const std::string& option)>;

/// These refuse options that were given but would have no effect.
void refuse_unused(Preset preset, const WasGiven& given);
void refuse_unused(Sampler sampler, const WasGiven& given);
void refuse_beside_model(const WasGiven& given);
/// Likewise for those that describe single cells.
void refuse_beside_guide(const WasGiven& given);
[[noreturn]] void refuse_study_of_own_types();

/// Removes an option, and returns its value.
[[nodiscard]] std::string take_option(NamedOptions& options, const std::string& name,
                                      const std::string& otherwise = "");

}  // namespace spotwise

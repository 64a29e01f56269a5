#pragma once
#include <memory>
#include <optional>
#include <variant>

#include "spotwise/model.hpp"

// What the pipeline returns.
namespace spotwise {

/// Of this rank's spots, in input order. A spot without counts has rows of NaN.
struct Fractions {
  struct Layer {
    std::string name;
    Table values;
  };

  std::vector<std::string> types;  ///< Sorted by bytes.
  Table values;                    ///< Spots × types: fractions of cells, which sum to 1.
  /// "gcn" and "likelihood", which `values` was made from; then the 90% intervals, "lower" and "upper".
  std::vector<Layer> layers{};
  std::vector<Real> total_counts{};  ///< In the shared genes.
  std::vector<Real> misfit{};        ///< How much worse than most spots of its depth each is fitted, on a log scale.
  Table embedding{};                 ///< Only where there is no model to make it from.
  Index resumed_spots = 0;           ///< How many came from a checkpoint.
};

/// Genes that the tissue has far more of than any type of the reference.
struct UnexplainedGenes {
  std::vector<std::string> genes;  ///< The commonest few.
  Index gene_count = 0;
  double share_of_counts = 0;
};

/// Like spots that are rich in such genes.
struct UnexplainedRegion {
  UnexplainedGenes unexplained;
  double share_of_spots = 0;
  std::string main_slice;
  std::string read_as;  ///< The type that has taken their place.
};

/// An unknown type of the model, in this tissue.
struct UnknownShare {
  UnknownType type;
  double share_of_cells = 0;
};

struct Finding {
  bool deserves_doubt;
  std::string text;
};

struct ReviewedSpots;

/// Whether a fit should be believed; docs/report.md has the rules. Only the first rank has more than `trust`
/// and `reviewed`.
struct Diagnosis {
  double trust = 0;           ///< From 0 to 1. The intervals widen as it falls.
  std::string reference_fit;  ///< "good", "partial" or "poor"; or "not judged", if it came from the tissue.
  double agreement = 0;
  double level_spread = 0;
  UnexplainedGenes unexplained;
  std::vector<UnexplainedRegion> unexplained_regions;
  std::vector<std::string> unseen_types;
  std::vector<Finding> findings;                  ///< In sentences.
  std::shared_ptr<const ReviewedSpots> reviewed;  ///< For the intervals and the report.
  std::vector<UnknownShare> unknown_types{};
  double missing_type_chance = 0;                      ///< That the tissue has a type which the model still lacks.
  std::map<std::string, std::string> similar_types{};  ///< The group of each type that cannot be told from another.
  std::map<std::string, std::vector<std::string>> top_genes{};  ///< Of types that came from the tissue, best first.
};

struct Deconvolution {
  Model model;
  Fractions fractions;
  Diagnosis diagnosis;
};

/// Of this rank's cells.
struct CellLabels {
  Factor classes;                   ///< "singlet", "doublet" or "unsure".
  Factor first_types;               ///< With groups of types, an unsure cell has its likeliest group.
  Factor second_types;              ///< Only a doublet has one; the others' code is -1.
  std::vector<Real> probabilities;  ///< That the first is right.
};

/// Kinds of neighbourhood, over all slices.
struct Niches {
  Factor of_spots;     ///< "1" is the commonest. A spot without counts or a position has "none".
  Table compositions;  ///< Types × niches: their spots' mean fractions. A niche without spots has NaN.
  /// Types × types: log₂ of how much more of one lies beside the other than if each slice's spots were shuffled.
  Table colocation;
};

/// Each is there if it was asked for. Niches also need positions.
struct Details {
  std::optional<CellLabels> labels;
  std::optional<Niches> niches;
  std::optional<Table> cells;       ///< Spots × types.
  std::optional<Fractions> groups;  ///< With intervals, under the default preset.
};

/// One result of a job. The files, the report, Python and R loop over lists of these.
struct Output {
  enum class Kind {
    by_type,        ///< A Table of spots × types, or × groups.
    number,         ///< One for each spot.
    category,       ///< A Factor of the spots, in which -1 is no value.
    of_types,       ///< A Table with a row for each type.
    between_types,  ///< A Table of types × types.
  };
  using Values = std::variant<Table, std::vector<Real>, Factor>;

  std::string name;
  Kind kind;
  bool mapped = false;  ///< Whether the report's maps take it.
  std::string part{};   ///< "labels" or "groups", for those that have a file of their own.
  Values values{};
};

using Outputs = std::vector<Output>;

/// This rank's counts, shared out among the types.
struct SplitCounts {
  std::vector<std::string> genes;   ///< Those of any sample.
  std::vector<SparseRows> by_type;  ///< In the order of the fractions' types.
};

/// A table as the commands write it; docs/expression.md lists the columns. The first is text, and a missing
/// number is NaN.
struct DataFrame {
  struct Column {
    std::string name;  ///< A first column without one names the rows.
    std::variant<Factor, std::vector<double>, std::vector<Index>> values;
  };

  std::vector<Column> columns;
};

struct StudyEstimates;
struct BulkEstimates;

/// What each type expresses in a spatial study. Only the first rank has the tables.
struct Expression {
  DataFrame by_condition;                           ///< expression.tsv
  DataFrame by_replicate;                           ///< profiles.tsv
  DataFrame replicates;                             ///< replicates.tsv
  std::shared_ptr<const StudyEstimates> estimates;  ///< For the tests and the report.
};

/// What changes between a study's conditions, on the first rank.
struct Tests {
  DataFrame genes;      ///< tests.tsv
  DataFrame abundance;  ///< abundance.tsv
  DataFrame untested;   ///< untested.tsv
};

/// DSection's results for bulk samples. Only the first rank has the tests.
struct BulkFit {
  DataFrame expression;
  DataFrame proportions;
  DataFrame tests;
  std::shared_ptr<const BulkEstimates> estimates;  ///< For the report.
};

}  // namespace spotwise

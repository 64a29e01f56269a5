#pragma once
#include "data/tissue.hpp"

namespace spotwise {

/// What a run found for this rank's share of the tissue, in input order. A spot without counts has a row of NaN.
struct Estimates {
  struct Layer {
    std::string name;
    Table fractions;
  };

  std::vector<std::string> types;
  Table fractions;            ///< Spots × types.
  std::vector<Layer> layers;  ///< The estimates that `fractions` was made from, and its intervals.
  std::vector<Real> total_counts;
  std::vector<Real> misfit;  ///< How much worse than most spots of its depth each is fitted, on a log scale.
  Table embedding;           ///< Only where there is no model to make it from.
  Index resumed_spots = 0;   ///< How many came from a checkpoint.
};

/// Writes proportions.csv and result.h5ad to the paths given, which must be empty files. Each rank writes its own rows
/// of both; the root also writes the h5ad file's structure. Collective.
void write_results(const Tissue& tissue, const Estimates& estimates, const std::filesystem::path& csv,
                   const std::filesystem::path& h5ad, RunLog& log);

}  // namespace spotwise

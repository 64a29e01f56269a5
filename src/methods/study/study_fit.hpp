#pragma once
#include "base/run_log.hpp"
#include "methods/study/replicate_fit.hpp"
#include "methods/study/study_plan.hpp"
#include "spotwise/results.hpp"

namespace spotwise {

/// A replicate's spots, pooled by composition: the tissue samples of its DSection model.
struct Tiles {
  Table shares;  ///< Tiles × genes, of the tile's counts.
  std::vector<double> depths;
  DoubleTable proportions;  ///< Tiles × types, of RNA.
};

struct ReplicateSize {
  Index spots;
  double counts;
  Index tiles;
};

/// All that the counts are needed for. It is the same on every rank, but for the tiles.
struct StudyFit {
  std::vector<std::string> genes;
  std::map<std::string, const char*> left_out;  ///< Other genes, and why.
  std::vector<ReplicateFit> fits;
  std::vector<ReplicateSize> sizes;
  std::vector<Tiles> tiles;  ///< With shares only for the replicates of which this rank runs a chain.
  /// Types × genes: the whole study's fit, blind to conditions, mixed with the reference as this platform reads it.
  DoubleTable prior;
  Table confusion;  ///< Genes × (types × types): the correlations of that fit's counting errors.
};

/// What the reference says of the types that have fractions.
struct KnownTypes {
  std::vector<Real> sizes;  ///< The RNA of one cell, up to a common factor.
  Table shares;             ///< Types × the first sample's genes; zero for those that it says nothing of.
};

/// Reads the tissue twice. Collective.
[[nodiscard]] StudyFit fit_study(TissueReader& tissue, const StudyPlan& plan, const Fractions& fractions,
                                 const KnownTypes& known, const StudyOptions& options, RunLog& log);

}  // namespace spotwise

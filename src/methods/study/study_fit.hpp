#pragma once
#include "app/atlas.hpp"
#include "app/sequel.hpp"
#include "methods/study/replicate_tests.hpp"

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
};

/// Reads the reference once more and the tissue twice. Collective.
[[nodiscard]] StudyFit fit_study(const AtlasJob& job, const Design& design, const Deconvolved& run);

}  // namespace spotwise

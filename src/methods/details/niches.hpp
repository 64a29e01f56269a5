#pragma once
#include "base/parallel/threaded_sums.hpp"
#include "data/estimates.hpp"
#include "data/tissue_reader.hpp"
#include "methods/graph/tiles.hpp"

namespace spotwise {

/// Clusters the spots by the fractions in their wide surroundings, and measures which types lie side by side. It is
/// given the spots in any order. Construction and finish() are collective.
class NicheFinder {
 public:
  /// The tissue and the estimates must outlive it.
  NicheFinder(const TissueReader& tissue, const Estimates& estimates, std::uint64_t seed, Workspace space);

  /// Those of a tile's `listed` rows that the colocation is measured on.
  [[nodiscard]] std::vector<SmallIndex> pick_paired(const Tile& tile, std::span<const SmallIndex> listed) const;
  /// Takes those spots' own fractions and their neighbours', which are zero if there are none.
  void add_pairs(const Tile& tile, std::span<const SmallIndex> paired, const Table& own, const Table& near);
  /// Takes the roots of the fractions in the `listed` spots' wide surroundings, so that a rare type has its say. A spot
  /// without counts has NaN.
  void add_points(const Tile& tile, std::span<const SmallIndex> listed, const Table& points);

  [[nodiscard]] Niches finish(Index count);

 private:
  struct Piece {
    std::vector<SmallIndex> input_rows;  ///< Negative for a spot that gets no niche.
    RowStore points;
  };

  [[nodiscard]] Table choose_centres(Index count) const;
  [[nodiscard]] std::vector<SmallIndex> assign(const Table& centres);
  [[nodiscard]] Table measure_colocation();

  const TissueReader& tissue_;
  const Estimates& estimates_;
  std::uint64_t seed_;
  Workspace space_;
  Index filled_;  ///< The spots that get a niche.
  std::vector<Piece> pieces_;
  std::vector<SmallIndex> sampled_rows_;
  std::vector<Real> sampled_points_;
  ExactSums pairs_;
  ExactSums by_slice_;  ///< Own fractions, those nearby, and spots.
};

}  // namespace spotwise

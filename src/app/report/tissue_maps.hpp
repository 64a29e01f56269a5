#pragma once
#include "app/report/bin_tiles.hpp"
#include "app/report/map_squares.hpp"
#include "base/job_size.hpp"
#include "base/parallel/threaded_sums.hpp"
#include "data/tissue_reader.hpp"

namespace spotwise {

/// Each slice's composition and its maps of the types and of the mapped outputs: spot by spot if all spots fit the
/// page, and otherwise as images of squares a whole number of `pitches` wide. A slice that lies on a lattice has its
/// squares along that, and tiles of its single bins. Every member is collective.
class TissueMaps {
 public:
  /// Only spots that have an answer are drawn. The `whole` outputs are known already. The tissue must outlive it.
  TissueMaps(const TissueReader& tissue, std::vector<std::string> types, const std::function<bool(Index)>& has_answer,
             Outputs whole, std::vector<double> pitches);

  /// Some `rows` of the fractions and of the other outputs, which must be the same ones each time.
  void add(Range rows, const Outputs& piece);
  /// On the root.
  [[nodiscard]] Json describe() &&;

 private:
  struct Slice {
    std::vector<SmallIndex> placed;  ///< This rank's spots that are drawn.
    std::optional<Lattice> lattice;
    MapSquares squares;
  };

  [[nodiscard]] const Communicator& comm() const { return tissue_.layout().comm(); }
  [[nodiscard]] bool is_placed(Index slice) const { return boxes_(slice, 2) > -HUGE_VAL; }
  [[nodiscard]] double pitch(Index slice) const { return pitches_[slice] > 0 ? pitches_[slice] : 1; }
  void lay_squares(Index channels);
  void add_to_sums(Range rows, const Table& fractions);
  [[nodiscard]] Json describe_points(const Slice& slice, const std::vector<std::string>& own_names) const;

  const TissueReader& tissue_;
  std::vector<std::string> types_;
  Outputs whole_;
  std::vector<double> pitches_;
  std::vector<Slice> slices_;
  std::vector<Index> answered_;  ///< Each slice's spots, on all ranks.
  DoubleTable boxes_;            ///< -left, -top, right and bottom of each slice's drawn spots.
  std::optional<Channels> channels_;
  bool by_spot_ = false;
  bool tiled_ = false;
  Table points_;                          ///< The spots' channels, if they are drawn one by one.
  std::vector<SmallIndex> squares_;       ///< Or else each spot's square, if it has one.
  std::vector<LeadingType> leaders_;      ///< Of each spot, if there are tiles.
  ThreadedSums by_slice_;                 ///< Of the types.
  std::optional<ThreadedSums> by_niche_;  ///< Of the types, and then of the spots in each slice.
};

/// What those and the page take.
[[nodiscard]] double map_bytes(const JobSize& size);

/// The maps of `outputs` that are all at hand. Collective.
[[nodiscard]] Json describe_maps(const TissueReader& tissue, const std::vector<std::string>& types, Outputs outputs,
                                 const std::vector<double>& pitches);

[[nodiscard]] Json describe_colocation(const Table& colocation);

}  // namespace spotwise

#pragma once
#include "base/parallel/layout.hpp"
#include "base/run_log.hpp"
#include "data/match_genes.hpp"
#include "data/name_pieces.hpp"
#include "data/spot_list.hpp"

namespace spotwise {

/// A slice before it has its name: a sample, and the value in its column of slices.
struct SliceKey {
  Index sample;
  std::string name;

  auto operator<=>(const SliceKey&) const = default;
};

/// A rank's spots. Each one's `slice` is its place in `keys`.
struct PlacedSpots {
  SpotList spots;
  std::vector<SliceKey> keys;
};

/// A spot without a height lies in the plane.
[[nodiscard]] inline Real height_of(double z) { return std::abs(z) < 1e30 ? static_cast<Real>(z) : 0; }

struct TissueOptions {
  std::string slice_key;     ///< If empty, a column named "slice" is used, or else the sample's slides.
  bool bare_slices = false;  ///< That column's values stand alone, without the sample's name.
  /// Gives the spots of those rows their positions by name, in place of the samples' own. Collective.
  std::function<void(const NameReader&, Range, PlacedSpots&)> place{};
  bool place_gives_slices = false;
  Index spare_ranks = 0;   ///< The first ranks, which hold no spots.
  bool in_memory = false;  ///< The samples are a caller's objects, and no files.
};

[[nodiscard]] Index count_spots(const std::vector<Sample>& samples);

/// Samples as one list of spots, sample after sample, of which each rank reads only its share. A copy shares the
/// spots, and has buffers of its own. Only reading counts changes it.
class TissueReader {
 public:
  /// Reads this rank's positions and slices. Collective.
  TissueReader(const Communicator& comm, std::vector<Sample> all, const TissueOptions& options);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<Sample>& samples() const { return *samples_; }
  /// A sample's rows in the list.
  [[nodiscard]] Range rows_of(std::size_t sample) const { return {first_rows_[sample], first_rows_[sample + 1]}; }
  /// In the order of their first spots.
  [[nodiscard]] const std::vector<std::string>& slices() const { return slices_; }
  [[nodiscard]] const SpotList& own_spots() const { return *own_spots_; }

  /// The genes that all samples share with `known`. Collective.
  [[nodiscard]] SharedGenes match(const GeneNames& known) const;

  /// Sets `out` to the counts of `rows`, which must ascend within this rank's share.
  void read_counts(std::span<const Index> rows, const GeneMaps& genes, Counts& out);
  /// Likewise, by a map for each sample.
  void read_counts(std::span<const Index> rows, const std::function<GeneMap(std::size_t)>& map_of, Counts& out);
  /// How many of those rows have counts. It stops reading once it has found `enough`.
  [[nodiscard]] Index count_filled(std::span<const Index> rows, const GeneMaps& genes, Index enough);
  /// About how many rows of the deepest sample have so many entries.
  [[nodiscard]] Index rows_holding(double entries) const;
  /// Frees the buffers of the last reading.
  void rest() { readers_[last_read_].rest(); }
  /// How many of the spots read so far had an absurd count.
  [[nodiscard]] Index mended_spots() const;

  /// The barcodes of any rows.
  [[nodiscard]] std::vector<std::string> read_names(Range rows) const;

  /// This rank's values of a column of obs.
  /// @throws InputError, which names `option`, if a sample lacks it.
  [[nodiscard]] Factor read_column(const std::string& column, const char* option) const;
  [[nodiscard]] std::vector<double> read_numbers(const std::string& column, const char* option) const;

  /// Refuses a tissue without positions, and warns of single spots without. Collective.
  void check_positions(RunLog& log) const;
  [[noreturn]] void refuse_as_empty() const;

 private:
  [[nodiscard]] PlacedSpots read_spots(const TissueOptions& options) const;
  [[nodiscard]] const Annotations& obs_of(std::size_t sample, const std::string& column, const char* option) const;
  /// The part of `rows` that lies in a sample, as that numbers them.
  [[nodiscard]] Range within(std::size_t sample, Range rows) const;

  std::shared_ptr<const std::vector<Sample>> samples_;
  std::vector<Index> first_rows_;
  Layout layout_;
  std::vector<CountReader> readers_;
  std::size_t last_read_ = 0;
  std::vector<std::string> slices_;
  std::shared_ptr<const SpotList> own_spots_;
  bool placed_by_table_;
  bool in_memory_;
};

/// From samples that no file reader has prepared, in which it finds the slides and the spots outside the tissue.
/// Collective.
[[nodiscard]] TissueReader join_samples(const Communicator& comm, std::vector<Sample> samples, TissueOptions options,
                                        RunLog& log);

}  // namespace spotwise

#pragma once
#include "base/parallel/layout.hpp"
#include "data/spot.hpp"
#include "formats/input.hpp"
#include "formats/text/sample_sheet.hpp"

namespace spotwise {

struct TissueOptions {
  std::filesystem::path positions;  ///< A table that takes the place of the inputs' own positions, and perhaps slices.
  std::string slice_key;            ///< If empty, a column named "slice" is used, or else the input's slides.
  bool bare_slices = false;         ///< That column's values stand alone, without the input's name.
};

/// The spatial inputs as one list of spots, file after file, of which each rank reads only its share.
class Tissue {
 public:
  /// Reads this rank's positions and slices. An input is a slice under its entry's name, split by its slice column.
  /// Collective.
  Tissue(const Communicator& comm, std::vector<Input> files, const std::vector<SampleEntry>& entries,
         const TissueOptions& options);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<Input>& files() const { return files_; }
  /// A file's rows in the list.
  [[nodiscard]] Range rows_of(std::size_t file) const { return {first_rows_[file], first_rows_[file + 1]}; }
  /// In the order of their first spots.
  [[nodiscard]] const std::vector<std::string>& slices() const { return slices_; }
  [[nodiscard]] const std::vector<Spot>& own_spots() const { return own_spots_; }

  /// Sets `out` to the counts of `rows`, which must ascend within this rank's share.
  void read_counts(std::span<const Index> rows, const GeneMaps& genes, Counts& out);
  /// How many of those rows have counts. It stops reading once it has found `enough`.
  [[nodiscard]] Index count_filled(std::span<const Index> rows, const GeneMaps& genes, Index enough);
  /// How many of the spots read so far had an absurd count.
  [[nodiscard]] Index mended_spots() const;

  /// The barcodes of any rows.
  [[nodiscard]] std::vector<std::string> read_names(Range rows) const;

 private:
  /// Fills in own_spots_, and returns slices whose levels are the file's number, a colon, and the value in its column.
  [[nodiscard]] Factor read_spots(const std::string& slice_key, bool own_positions, bool key_required);
  /// The part of `rows` that lies in a file, as that file numbers them.
  [[nodiscard]] Range within(std::size_t file, Range rows) const;

  std::vector<Input> files_;
  std::vector<Index> first_rows_;
  Layout layout_;
  std::vector<CountReader> readers_;
  std::size_t last_read_ = 0;
  std::vector<std::string> slices_;
  std::vector<Spot> own_spots_;
};

}  // namespace spotwise

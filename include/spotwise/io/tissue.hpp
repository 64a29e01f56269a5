#pragma once
#include "spotwise/graph/spot.hpp"
#include "spotwise/io/h5ad_input.hpp"
#include "spotwise/io/sample_sheet.hpp"
#include "spotwise/parallel/layout.hpp"

namespace spotwise {

/// The spatial inputs as one list of spots, file after file, of which each rank reads only its share.
class Tissue {
 public:
  /// Reads this rank's positions and slices. A file is a slice under its entry's name, split by its `slice_key` column,
  /// or without that by any column named "slice". If `bare_slices`, that column's values stand alone. Collective.
  Tissue(const Communicator& comm, std::vector<H5adInput> files, const std::vector<SampleEntry>& entries,
         const std::string& slice_key, bool bare_slices);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<H5adInput>& files() const { return files_; }
  /// A file's rows in the list.
  [[nodiscard]] Range rows_of(std::size_t file) const { return {first_rows_[file], first_rows_[file + 1]}; }
  /// Sorted by bytes.
  [[nodiscard]] const std::vector<std::string>& slices() const { return slices_; }
  [[nodiscard]] const std::vector<Spot>& own_spots() const { return own_spots_; }

  /// Sets `out` to the counts of `rows`, which must ascend within this rank's share. There is a GeneMap for each file.
  void read_counts(std::span<const Index> rows, const std::vector<GeneMap>& genes, Counts& out);

  /// The barcodes of any rows.
  [[nodiscard]] std::vector<std::string> read_names(Range rows) const;

 private:
  /// Each level is the file's number, a colon, and the value in its column.
  [[nodiscard]] Factor read_slices(Range rows, const std::string& slice_key) const;
  /// The part of `rows` that lies in a file, as that file numbers them.
  [[nodiscard]] Range within(std::size_t file, Range rows) const;

  std::vector<H5adInput> files_;
  std::vector<Index> first_rows_;
  Layout layout_;
  std::vector<CountReader> readers_;
  std::vector<std::string> slices_;
  std::vector<Spot> own_spots_;
};

}  // namespace spotwise

#pragma once
#include "spotwise/graph/spot.hpp"
#include "spotwise/io/h5ad_input.hpp"
#include "spotwise/parallel/layout.hpp"

namespace spotwise {

/// The spatial inputs as one list of spots, file after file, of which each rank reads only its share.
class Tissue {
 public:
  /// Reads this rank's positions and slices. Without a `slice_key`, a column named "slice" is used if there is one.
  /// Collective.
  Tissue(const Communicator& comm, std::vector<H5adInput> files, const std::string& slice_key);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<H5adInput>& files() const { return files_; }
  /// Sorted by bytes.
  [[nodiscard]] const std::vector<std::string>& slices() const { return slices_; }
  [[nodiscard]] const std::vector<Spot>& own_spots() const { return own_spots_; }

  /// Sets `out` to the counts of `rows`, which must ascend within this rank's share. There is a GeneMap for each file.
  void read_counts(std::span<const Index> rows, const std::vector<GeneMap>& genes, Counts& out);

  /// The barcodes of any rows.
  [[nodiscard]] std::vector<std::string> read_names(Range rows) const;

 private:
  [[nodiscard]] Factor read_slices(Range rows) const;
  /// The part of `rows` that lies in a file, as that file numbers them.
  [[nodiscard]] Range within(std::size_t file, Range rows) const;

  std::vector<H5adInput> files_;
  std::vector<Index> first_rows_;
  Layout layout_;
  std::string slice_key_;
  std::vector<CountReader> readers_;
  std::vector<std::string> slices_;
  std::vector<Spot> own_spots_;
};

}  // namespace spotwise

#pragma once
#include <map>

#include "base/run_log.hpp"
#include "data/tissue_reader.hpp"
#include "formats/output/output_files.hpp"

namespace spotwise {

class H5adWriter;

/// This rank's barcodes. Where any repeat, `keys` are the index.
struct SpotNames {
  /// Collective.
  SpotNames(const TissueReader& tissue, RunLog& log);

  std::vector<std::string> barcodes;
  std::optional<std::vector<std::string>> keys;
};

/// An h5ad file with a row for each spot. The root lays it out through HDF5, and each rank fills in its rows of the
/// arrays, which parallel HDF5 could not do for text of variable length. The disk works on it until close().
class SpotFile {
 public:
  /// Adds var, X and all else beside the spots' names, slices and positions. Returns the arrays that are still empty.
  using LayOut = std::function<std::vector<std::string>(H5adWriter&)>;

  /// Writes what is known of the spots already. `columns` are those that `lay_out` adds to obs. The path must be an
  /// empty file. Collective, like close().
  SpotFile(const TissueReader& tissue, const SpotNames& names, const std::vector<std::string>& columns,
           const LayOut& lay_out, const StagedFile& staged);

  [[nodiscard]] bool has(const std::string& array) const { return offsets_.contains(array); }
  /// From element `first` of that array on.
  template <class T>
  void write(const std::string& array, Index first, const std::vector<T>& values) const {
    for_each_piece({0, std::ssize(values)}, 1 << 20, [&](Range piece) {
      file_->write(offsets_.at(array) + (first + piece.begin) * Index{sizeof(T)}, &values[piece.begin],
                   piece.size() * sizeof(T));
    });
  }
  /// This rank's rows, each `width` long.
  template <class T>
  void write_own(const std::string& array, const std::vector<T>& values, Index width = 1) const {
    write(array, first_row_ * width, values);
  }
  void close() { file_->close(); }

 private:
  Index first_row_;
  std::map<std::string, Index> offsets_;
  std::unique_ptr<SharedFile> file_;
};

}  // namespace spotwise

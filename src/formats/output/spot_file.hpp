#pragma once
#include <map>

#include "formats/output/output_files.hpp"
#include "formats/output/spot_names.hpp"

namespace spotwise {

class H5adWriter;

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

  [[nodiscard]] const SharedFile& shared() const { return *file_; }
  /// In bytes, as it was laid out.
  [[nodiscard]] Index size() const { return size_; }
  /// From element `first` of that array on.
  template <class T>
  void write(const std::string& array, Index first, const std::vector<T>& values) const {
    for_each_piece({0, std::ssize(values)}, 1 << 20, [&](Range piece) {
      file_->write(offsets_.at(array) + (first + piece.begin) * Index{sizeof(T)}, &values[piece.begin],
                   piece.size() * sizeof(T));
    });
  }
  void close() { file_->close(); }

 private:
  Index size_ = 0;
  std::map<std::string, Index> offsets_;
  std::unique_ptr<SharedFile> file_;
};

}  // namespace spotwise

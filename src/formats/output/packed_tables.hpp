#pragma once
#include <map>

#include "base/parallel/layout.hpp"
#include "formats/hdf5/chunk_index.hpp"
#include "formats/output/output_files.hpp"

namespace spotwise {

/// The compressed tables of spots × types of one HDF5 file. The ranks add their chunks to its end, in turns. A chunk
/// that two ranks share is left as it is, so that each can write its rows of it. So is a short last one.
class PackedTables {
 public:
  [[nodiscard]] static Index chunk_rows(Index columns);

  /// `headers` has the address of each data set, and `end` is the size of the file, which must outlive this.
  PackedTables(const Layout& layout, Index columns, const std::map<std::string, Index>& headers, Index end,
               const SharedFile& file);

  [[nodiscard]] bool has(const std::string& path) const { return tables_.contains(path); }
  /// A piece of for_each_own_piece(), whose length must be a multiple of a chunk's. Collective.
  void write(const std::string& path, Range rows, const Table& values);
  /// Collective.
  void write_indices();
  /// On the root, once the file is closed and HDF5 is done with it: points the data sets to those.
  void link_indices(const std::filesystem::path& file) const;

 private:
  struct Packed {
    Index header;
    Index plain_start;               ///< Of its plain chunks.
    std::vector<ChunkPlace> chunks;  ///< That this rank has packed.
    Index index = 0;
  };

  [[nodiscard]] Index row_bytes() const { return columns_ * Index{sizeof(Real)}; }

  Layout layout_;
  Index columns_;
  Index chunk_rows_;
  const SharedFile& file_;
  std::vector<Index> plain_rows_;  ///< The first of each plain chunk.
  std::map<std::string, Packed> tables_;
  Index end_;
};

}  // namespace spotwise

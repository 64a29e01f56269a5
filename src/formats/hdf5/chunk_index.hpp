#pragma once
#include <filesystem>
#include <string>

#include "base/index.hpp"

// HDF5 lets only one process place compressed chunks. These are the bytes of the index that it would write for a table
// that is cut into runs of rows (its file format specification, III.A.1), so that every rank can write its own chunks.
namespace spotwise {

struct ChunkPlace {
  Index first_row;
  Index address;
  Index bytes;
  bool is_packed;  ///< Or else it has skipped the filters.
};

/// Of all chunks, which must ascend, for an index that will start at `address`. Its root comes first.
[[nodiscard]] std::string encode_chunk_index(std::span<const ChunkPlace> chunks, Index chunk_rows, Index address);

/// Where a closed file has the address of that index, for the data set whose header of version 1 is at `header`
/// (IV.A.1.a and IV.A.2.i).
[[nodiscard]] Index find_chunk_index_field(const std::filesystem::path& file, Index header);

}  // namespace spotwise

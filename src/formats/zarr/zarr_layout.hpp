#pragma once
#include <vector>

#include "base/index.hpp"
#include "formats/codecs.hpp"
#include "formats/json.hpp"

namespace spotwise {

/// How an array of a zarr store, of version 2 or 3, lies in its files.
struct ZarrLayout {
  std::vector<Index> shape;
  std::vector<Index> chunk;  ///< What is packed as one.
  std::vector<Index> shard;  ///< What one file holds.
  /// NumPy's letter: b, i, u or f for numbers, S and U for text of one length, and O for text of any.
  char letter = 0;
  Index value_bytes = 0;
  bool big_endian = false;
  bool by_columns = false;
  double fill = 0;            ///< The value of a chunk that has no file.
  std::vector<Codec> codecs;  ///< In the order in which they are undone.
  std::string key_prefix;
  char key_separator = '.';

  bool sharded = false;
  bool index_first = false;
  bool index_checked = false;

  /// The file of the shard at that place in the grid.
  [[nodiscard]] std::string key_of(const std::vector<Index>& place) const;
};

/// From .zarray or zarr.json.
/// @throws InputError, which names `where`, on a type or a codec that cannot be read.
[[nodiscard]] ZarrLayout parse_zarr_layout(const Json& metadata, const std::string& where);

}  // namespace spotwise

#pragma once
#include "app/report/lattices.hpp"
#include "formats/json.hpp"

// Where squares would hide single cells, the page also gets each bin's leading type, in compressed tiles.
namespace spotwise {

inline constexpr Index tile_side = 128;
/// No cell would show in wider pixels, and one rank holds all of a tile's bins.
inline constexpr Index most_tile_factor = 16;

/// A bin's leading type plus one, and the sixteenth that this type's share lies in, as the digits of one number.
using LeadingType = std::uint32_t;
inline constexpr Index most_tiled_types = (1 << 14) - 1;

[[nodiscard]] LeadingType find_leader(std::span<const Real> fractions);

/// This rank's bins of one slice.
struct SliceBins {
  std::span<const Bin> bins;
  std::span<const SmallIndex> rows;  ///< Of each bin's leader.
  Index square_side = 0;             ///< In bins. The slice gets tiles only if their pixels are smaller.
};

/// On the root, each slice's tiles, or null. A pixel is `factor` bins wide: the least for which all slices' tiles take
/// at most `most_bytes` of the page, if any does. It shows the type whose shares add up highest in the bins that it
/// leads.
///
/// `packed` pairs "column,row" with each tile that is not empty: zlib's stream, in base64, of two planes of
/// `tile_side`² bytes. With t for the type's number plus one, or zero for no bin, the first is t % 256. The second is
/// t / 256 * 4 plus the quarter that the type's share lies in. Collective.
[[nodiscard]] std::vector<Json> describe_tiles(const Communicator& comm, std::span<const LeadingType> leaders,
                                               const std::vector<SliceBins>& slices, Index most_bytes);

}  // namespace spotwise

#pragma once
#include <vector>

#include "base/index.hpp"

namespace spotwise {

/// What HDF5's shuffle and deflate filters would make of some floats, for any HDF5 to read. Rounded fractions repeat no
/// sequences but runs of zeros, so this looks for no others, and only gives each of a float's four bytes a Huffman code
/// of its own. That packs them tighter than libdeflate's fastest level, in a tenth of the time.
[[nodiscard]] std::vector<std::uint8_t> pack_chunk(std::span<const Real> values);

}  // namespace spotwise
